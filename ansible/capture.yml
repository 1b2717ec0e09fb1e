---
- name: Record a fob's presses in a car
  hosts: cars
  gather_facts: false
  become: true
  tasks:
    - name: Capture
      ansible.builtin.import_role:
        name: fobprint
        tasks_from: capture
