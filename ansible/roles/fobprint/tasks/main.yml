---
- name: Reach the car
  ansible.builtin.import_tasks: reach.yml

- name: Go on without a car that has been switched off
  ansible.builtin.meta: end_host
  when: fobprint_reached is unreachable

- name: Pack
  ansible.builtin.import_tasks: pack.yml

- name: Set up the system
  ansible.builtin.import_tasks: system.yml

- name: Install the credentials
  ansible.builtin.import_tasks: credentials.yml

- name: Install the release
  ansible.builtin.import_tasks: release.yml

- name: Count the car as done
  ansible.builtin.file:
    path: "{{ fobprint_behind_mark }}"
    state: absent
  delegate_to: localhost
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  changed_when: false
