"""Stand-ins for the programs that the lab cannot install: rke2 and crictl."""
