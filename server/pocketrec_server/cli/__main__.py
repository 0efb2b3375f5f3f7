from pocketrec_server.cli import main

main(prog_name="pocketrec-server")
