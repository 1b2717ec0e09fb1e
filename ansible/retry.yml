---
- name: Roll out to the cars that were left behind
  ansible.builtin.import_playbook: cars.yml
  vars:
    fobprint_only_behind: true
