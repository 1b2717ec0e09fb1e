---
- name: Compare what each car runs with what it should
  hosts: cars
  gather_facts: false
  become: true
  tasks:
    - name: Status
      ansible.builtin.import_role:
        name: fobprint
        tasks_from: status
