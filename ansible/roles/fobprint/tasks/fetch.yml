---
- name: Fetch
  vars:
    fobprint_folder: >-
      {{ [inventory_dir, fobprint_fetch_to | expanduser, inventory_hostname] | path_join }}
    fobprint_archive: /var/lib/fobprint/fetch.zip
  block:
    # As the service's user, so that a link in its folder leads to nothing more than it can read.
    - name: Put the files in one archive
      ansible.builtin.shell: |
        cd /var/lib/fobprint && umask 077 &&
        setpriv --reuid=fobprint --regid=fobprint --clear-groups nice \
          python3 -Im zipfile --create {{ fobprint_archive }} /etc/fobprint/car.model \
          $(ls -d captures rejects 2>/dev/null)
      changed_when: false

    - name: Make a private folder, as the files may hold a valid door code
      ansible.builtin.file:
        path: "{{ fobprint_folder }}"
        state: directory
        mode: "0700"
      delegate_to: localhost
      vars:
        ansible_become: false
        ansible_python_interpreter: "{{ ansible_playbook_python }}"

    - name: Copy the archive
      ansible.builtin.fetch:
        src: "{{ fobprint_archive }}"
        dest: "{{ fobprint_folder }}/fetch.zip"
        flat: true
      no_log: true # at high verbosity, it prints the content

    - name: Unpack it
      ansible.builtin.command:
        argv: ["{{ fobprint_python }}", -m, fobprint_trainer.deploy, unpack]
        stdin: "{{ {'archive': fobprint_folder ~ '/fetch.zip'} | to_json }}"
      delegate_to: localhost
      vars:
        ansible_become: false
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
      changed_when: true

  always:
    - name: Remove the archive from the car
      ansible.builtin.file:
        path: "{{ fobprint_archive }}"
        state: absent
      changed_when: false
