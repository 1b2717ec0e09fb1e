---
fobprint_broker_authority: "{{ inventory_dir }}/tls/ca.crt"
fobprint_broker_devices: "{{ (fobprint_broker_made.stdout | from_json).devices }}"
fobprint_broker_tls_files:
  broker.crt: "{{ fobprint_broker_cert_file or 'tls/broker.crt' }}"
  broker.key: "{{ fobprint_broker_key_file or 'tls/broker.key' }}"
  ca.crt: "{{ '' if fobprint_broker_cert_file else fobprint_broker_authority }}"
