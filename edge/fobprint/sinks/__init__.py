"""Where verdicts go: MQTT, the journal and pins."""
