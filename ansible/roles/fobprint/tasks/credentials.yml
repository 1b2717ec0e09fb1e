---
# These lie outside the releases, so that a rollback does not bring back an old password.
- name: Install the broker's password
  ansible.builtin.copy:
    content: "{{ fobprint_mqtt_password }}"
    dest: /etc/fobprint/mqtt-password
    owner: root
    group: fobprint
    mode: "0640"
  register: fobprint_password_sent
  no_log: true
  diff: false
  when: fobprint_mqtt_password is truthy

- name: Install the certificates
  ansible.builtin.copy:
    src: "{{ [inventory_dir, fobprint_tls_files[item] | expanduser] | path_join }}"
    dest: /etc/fobprint/{{ fobprint_tls_names[item] }}
    owner: root
    group: fobprint
    mode: "0640"
  register: fobprint_certificates_sent
  diff: false
  loop: "{{ fobprint_tls_files | dict2items | selectattr('value', 'truthy') | map(attribute='key') }}"
  when: fobprint_mqtt_url is truthy
