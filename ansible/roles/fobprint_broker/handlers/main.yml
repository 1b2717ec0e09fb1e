---
# A reload would leave a car whose password has been taken away connected.
- name: Restart mosquitto
  ansible.builtin.systemd_service:
    name: mosquitto
    state: restarted
