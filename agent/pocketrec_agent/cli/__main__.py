from pocketrec_agent.cli import main

main(prog_name="pocketrec-agent")
