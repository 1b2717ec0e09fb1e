---
- name: Return cars to their release before this one
  hosts: cars
  gather_facts: false
  become: true
  tasks:
    - name: Rollback
      ansible.builtin.import_role:
        name: fobprint
        tasks_from: rollback
