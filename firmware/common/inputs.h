// What the user does: lines on the serial port, and the button.
#pragma once
#include "settings.h"

class Lines {
 public:
  // The next whole line in lower case, or null. A damaged one is refused here.
  char *poll() {
    // A full buffer has dropped bytes, which could turn count=100 into count=10.
    if (Serial.available() >= SERIAL_RX_BUFFER_SIZE - 1) overrun_ = true;
    if (overrun_) {
      skipFlood();
      return nullptr;
    }
    while (Serial.available()) {
      last_byte_ms_ = millis();
      char next = Serial.read();
      if (next == '\n' || next == '\r') return finish();
      take(next);
    }
    return nullptr;
  }

 private:
  static const uint8_t LONGEST = 200, QUIET_MS = 50;

  void take(char next) {
    if (next == '\b' || next == '\x7f') {
      if (length_) length_--;
    } else if (next != '\t' && (next < ' ' || next > '~')) {
      problem_ = F("the line is not plain ASCII; is the speed 115200?");
    } else if (length_ == LONGEST) {
      problem_ = F("the line is too long");
    } else {
      text_[length_++] = tolower(next);
    }
  }

  char *finish() {
    Problem problem = problem_;
    text_[length_] = 0;
    length_ = 0;
    problem_ = nullptr;
    if (problem) refuse(problem);
    return problem ? nullptr : text_;
  }

  void skipFlood() {
    while (Serial.read() >= 0) last_byte_ms_ = millis();
    if (millis() - last_byte_ms_ < QUIET_MS) return;
    overrun_ = false;
    problem_ = F("input was lost: wait for each reply before the next line");
    finish();
  }

  char text_[LONGEST + 1];
  uint8_t length_ = 0;
  Problem problem_ = nullptr;
  bool overrun_ = false;
  uint32_t last_byte_ms_ = 0;
};

// Between D2 and ground.
class Button {
 public:
  void begin() { pinMode(PIN, INPUT_PULLUP); }

  // True once for each push, however it bounces and however long it is held.
  bool pushed() {
    if ((digitalRead(PIN) == LOW) == down_) {
      steady_ms_ = millis();
    } else if (millis() - steady_ms_ > BOUNCE_MS) {
      down_ = !down_;
      steady_ms_ = millis();
      return down_;
    }
    return false;
  }

 private:
  static const uint8_t PIN = 2, BOUNCE_MS = 20;
  bool down_ = true;  // so that one stuck at power-up sends nothing
  uint32_t steady_ms_ = 0;
};
