---
- name: Set up the broker
  ansible.builtin.import_playbook: broker.yml

- name: Roll out to the cars
  ansible.builtin.import_playbook: cars.yml
