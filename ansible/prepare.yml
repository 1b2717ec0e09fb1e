---
- name: Install into a mounted root, before its first boot
  hosts: cars
  gather_facts: false
  tasks:
    - name: Check the root
      ansible.builtin.assert:
        that:
          - ansible_play_hosts_all | length == 1
          - fobprint_root is defined
          - (fobprint_root ~ '/etc/debian_version') is file
          - fobprint_root is not same_file('/')
        fail_msg: >-
          Name one car with --limit, and in fobprint_root the folder where its card's second
          partition is mounted.
        quiet: true

    - name: Work in the root, and not over SSH
      ansible.builtin.set_fact:
        ansible_connection: fobprint_chroot
        ansible_become: false
        ansible_remote_tmp: /tmp
        fobprint_offline: true

    - name: Install
      ansible.builtin.import_role:
        name: fobprint
