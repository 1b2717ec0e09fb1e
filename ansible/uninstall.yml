---
- name: Remove fobprint from cars, and keep their recordings
  hosts: cars
  gather_facts: false
  become: true
  tasks:
    - name: Uninstall
      ansible.builtin.import_role:
        name: fobprint
        tasks_from: uninstall
