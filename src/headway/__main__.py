from headway.cli import run

run()
