// The fob: takes commands, and sends each press when its rest is over.
// Every line gets one reply, `ok ...` or `error ...`. Unasked come `ready`, `sent N`, `done` and
// `fault ...`. fobprint's docs/firmware.md describes them.
#pragma once
#include <avr/sleep.h>

#include "inputs.h"

class Fob {
 public:
  explicit Fob(const Sketch &sketch) : sketch_(sketch), settings_(defaults(sketch)) {}

  void begin() {
    sketch_.radioOff();  // a reset may have cut a press short
    button_.begin();
    Serial.begin(115200);
    say(F("ready"));
  }

  void poll() {
    if (char *line = lines_.poll()) obey(line);
    if (button_.pushed() && !pending_) start(settings_.numbers[COUNT]);
    if (pending_ && !waitMs()) press();
    if (!Serial.available()) sleep_mode();  // until a byte or the next millisecond
  }

 private:
  static const uint8_t PROTOCOL = 1, MAX_WORDS = MAX_NUMBERS + 2;

  void obey(char *line) {
    const char *command = strtok(line, " \t");
    if (!command) return;
    char *words[MAX_WORDS + 1];  // one too many is enough to be refused
    uint8_t count = 0;
    while (count <= MAX_WORDS && (words[count] = strtok(nullptr, " \t"))) count++;

    auto is = [&](const char *name) { return strcmp(command, name) == 0; };
    if (count ? !is("set") : !(is("status") || is("stop") || is("press") || is("send"))) {
      refuse(F("the commands are: set NAME=VALUE..., status, press, send, stop"));
    } else if (is("status")) {
      report();
    } else if (is("stop")) {
      pending_ = 0;
      say(F("ok"));
    } else if (pending_) {
      refuse(F("busy: wait for done, or type stop"));
    } else if (is("set")) {
      if (change(sketch_, settings_, words, count)) report();
    } else {
      start(is("send") ? settings_.numbers[COUNT] : 1);
      say(F("ok due_ms="), waitMs() + airtimeMs(sketch_, settings_));
    }
  }

  void report() const {
    Serial.print(F("ok sketch="));
    Serial.print(sketch_.name);
    Serial.print(F(" protocol="));
    Serial.print(PROTOCOL);
    printSettings(sketch_, settings_);
    say(F(" sent="), sent_, F(" pending="), pending_);
  }

  void start(uint32_t presses) {
    uint8_t duty_percent = sketch_.dutyPercent(settings_);
    duty_rest_ms_ = airtimeMs(sketch_, settings_) * (100 - duty_percent) / duty_percent;
    pending_ = presses;
  }

  // A press needs its duty rest both before and after it. Then neither a change of settings nor
  // a reset, which forgets the last press, gets round the limit.
  uint32_t waitMs() const {
    uint32_t rest_ms = settings_.numbers[INTERVAL_MS];
    rest_ms = max(rest_ms, max(duty_rest_ms_, owed_ms_)) + 2;  // millis() moves in steps of 1 or 2
    uint32_t rested_ms = millis() - last_end_ms_;
    return rested_ms < rest_ms ? rest_ms - rested_ms : 0;
  }

  void press() {
    Chips chips;
    settings_.frame->build(chips, settings_.payload, sent_ + 1);
    Serial.flush();  // no byte on the wire may ripple the supply in the press
    Problem problem = sketch_.radioOn(settings_);
    if (!problem) clockOut(chips, settings_.numbers[REPEATS], sketch_.chipCycles(settings_));
    sketch_.radioOff();
    last_end_ms_ = millis();
    if (problem) {
      pending_ = 0;
      say(F("fault "), problem);
      return;
    }
    owed_ms_ = duty_rest_ms_;
    say(F("sent "), ++sent_);
    if (!--pending_) say(F("done"));
  }

  const Sketch &sketch_;
  Settings settings_;
  Lines lines_;
  Button button_;
  uint32_t pending_ = 0, sent_ = 0;
  uint32_t last_end_ms_ = 0, duty_rest_ms_ = 0, owed_ms_ = 0;
};
