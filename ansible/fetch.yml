---
- name: Copy captures, rejected presses and the model from cars
  hosts: cars
  gather_facts: false
  become: true
  tasks:
    - name: Fetch
      ansible.builtin.import_role:
        name: fobprint
        tasks_from: fetch
