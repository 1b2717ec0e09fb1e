---
# docs/deploy.md describes each of these.
fobprint_broker_url: "{{ fobprint_mqtt_url | default(hostvars[groups.cars[0]].fobprint_mqtt_url) | default('') }}"
fobprint_broker_port: "{{ fobprint_broker_url | urlsplit('port') or 8883 }}"
fobprint_broker_readers: {}
fobprint_broker_readers_port: 8884
fobprint_broker_cert_file: ""
fobprint_broker_key_file: ""
fobprint_broker_new_authority: false
