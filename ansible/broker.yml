---
- name: Set up the broker
  hosts: "{{ 'broker' if 'broker' in groups else '!all' }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  force_handlers: true
  roles:
    - fobprint_broker
