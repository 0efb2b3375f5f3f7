"""The whole loop on one machine, with a real server and real agents in processes of their own."""
