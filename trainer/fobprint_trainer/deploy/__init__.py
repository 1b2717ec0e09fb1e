"""The controller's side of a deployment. The playbooks call it as `python -m`."""
