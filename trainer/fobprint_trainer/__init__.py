"""The workstation: simulation, training, reports and deployment."""
