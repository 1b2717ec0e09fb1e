---
- name: Ask the car for its platform and packages
  ansible.builtin.shell: |
    set -e
    dpkg --print-architecture
    python3 -c 'import sys; print(*sys.version_info[:2], sep=".")'
    dpkg-query --show --showformat '${db:Status-Status} ${Package}\n'
  register: fobprint_reached
  ignore_unreachable: true
  changed_when: false
  check_mode: false
