---
# apt is left alone when nothing is missing, so an update needs no package index.
- name: Install Debian's packages
  ansible.builtin.apt:
    name: "{{ fobprint_packages }}"
    update_cache: true
    install_recommends: false # they include SoapySDR's remote module, which searches the network
    policy_rc_d: "{{ 101 if fobprint_offline | bool else omit }}"
  when: >-
    fobprint_packages | map('regex_replace', '^', 'installed ') | list
    is not subset(fobprint_reached.stdout_lines)

- name: Make the groups for radios and pins
  ansible.builtin.group:
    name: "{{ item }}"
    system: true
  loop: [plugdev, gpio]

- name: Make the service's user
  ansible.builtin.user:
    name: fobprint
    system: true
    groups: [plugdev, gpio]
    append: true
    home: /var/lib/fobprint
    create_home: false
    shell: /usr/sbin/nologin

# What is made in a set-group-id folder gets its group, even from `sudo fobprint revoke`.
- name: Make the folders
  ansible.builtin.file:
    path: "{{ item.path }}"
    state: directory
    owner: root
    group: fobprint
    mode: "{{ item.mode }}"
  loop:
    - { path: /opt/fobprint, mode: "2755" }
    - { path: /opt/fobprint/incoming, mode: "0700" }
    - { path: /etc/fobprint, mode: "0750" }
  loop_control:
    label: "{{ item.path }}"

- name: Install the udev rules and the driver blacklist
  ansible.builtin.copy:
    src: "{{ item | basename }}"
    dest: "{{ item | dirname }}/"
    mode: "0644"
  loop:
    - /etc/udev/rules.d/60-fobprint.rules
    - /etc/modprobe.d/fobprint-blacklist.conf
  notify: System files changed

- name: Install the unit
  ansible.builtin.copy:
    src: fobprint.service
    dest: /etc/systemd/system/
    mode: "0644"

- name: Link the unit, the command, the config and the model into place
  ansible.builtin.file:
    path: "{{ item.key }}"
    src: "{{ item.value }}"
    state: link
    force: true
    follow: false
  loop: "{{ fobprint_links | dict2items }}"
  loop_control:
    label: "{{ item.key }}"

- name: Apply the system files before the service starts
  ansible.builtin.meta: flush_handlers
