---
# A board with no running udev has no device to give the rules to.
- name: Apply the rules to a radio that is already plugged in
  ansible.builtin.shell: |
    modprobe --quiet --remove --all dvb_usb_rtl28xxu rtl2832_sdr hackrf || true
    [ -S /run/udev/control ] || exit 0
    udevadm control --reload
    udevadm trigger --settle --subsystem-match=usb --subsystem-match=gpio
  changed_when: true
  when: not fobprint_offline | bool
  listen: System files changed
