// Settings as words, NAME=VALUE: reading them, checking them and printing them.
#pragma once
#include "sketch.h"

const uint16_t LONGEST_PRESS_MS = 1000;

const Range COMMON_RANGES[TIMING] = {
    {"count", 1, 100000, 1},
    {"interval_ms", 200, 3600000, 2000},
    {"repeats", 1, 100, 0},
};

inline uint8_t numberCount(const Sketch &sketch) { return TIMING + sketch.range_count; }

inline const Range &rangeOf(const Sketch &sketch, uint8_t index) {
  return index < TIMING ? COMMON_RANGES[index] : sketch.ranges[index - TIMING];
}

inline void chooseFrame(Settings &settings, const Frame &frame) {
  settings.frame = &frame;
  strcpy(settings.payload.digits, frame.payload);
  settings.numbers[TIMING] = frame.timing;
  settings.numbers[REPEATS] = frame.repeats;
}

inline Settings defaults(const Sketch &sketch) {
  Settings settings = {};
  for (uint8_t i = 0; i < numberCount(sketch); i++) settings.numbers[i] = rangeOf(sketch, i).initial;
  chooseFrame(settings, sketch.frames[0]);
  return settings;
}

// Rounded up, with the chip before the first edge and a millisecond for the radio to switch.
inline uint32_t airtimeMs(const Sketch &sketch, const Settings &settings) {
  Chips chips;
  settings.frame->build(chips, settings.payload, 0);
  uint32_t cycles = (chips.length() * settings.numbers[REPEATS] + 1) * sketch.chipCycles(settings);
  return cycles / (F_CPU / 1000) + 2;
}

template <typename Last>
void say(Last last) {
  Serial.println(last);
}

template <typename First, typename... Rest>
void say(First first, Rest... rest) {
  Serial.print(first);
  say(rest...);
}

template <typename... Parts>
bool refuse(Parts... parts) {
  say(F("error "), parts...);
  return false;
}

// The value, if `word` is `name`=value.
inline const char *valueOf(const char *word, const char *name) {
  size_t length = strlen(name);
  return strncmp(word, name, length) == 0 && word[length] == '=' ? word + length + 1 : nullptr;
}

inline bool readFrame(const Sketch &sketch, Settings &settings, const char *name) {
  for (uint8_t i = 0; i < sketch.frame_count; i++) {
    if (strcmp(name, sketch.frames[i].name) == 0) {
      chooseFrame(settings, sketch.frames[i]);
      return true;
    }
  }
  Serial.print(F("error frame must be one of:"));
  for (uint8_t i = 0; i < sketch.frame_count; i++) {
    Serial.print(' ');
    Serial.print(sketch.frames[i].name);
  }
  Serial.println();
  return false;
}

inline bool readPayload(Settings &settings, const char *text) {
  const Frame &frame = *settings.frame;
  if (strncmp_P(text, PSTR("0x"), 2) == 0) text += 2;
  size_t length = strlen(text);
  bool hex = strspn_P(text, PSTR("0123456789abcdef")) == length;
  if (frame.min_digits == frame.max_digits) {
    if (!hex || length != frame.min_digits) {
      return refuse(F("payload must be "), frame.min_digits, F(" hex digits for "), frame.name);
    }
  } else if (!hex || length % 2 || length < frame.min_digits || length > frame.max_digits) {
    return refuse(F("payload must be "), frame.min_digits / 2, F(" to "), frame.max_digits / 2,
                  F(" bytes in hex"));
  }
  strcpy(settings.payload.digits, text);
  return true;
}

inline bool readNumber(const Range &range, int32_t &number, const char *text) {
  char *end;
  number = strtol(text, &end, 10);  // saturates, so an overflow is out of range too
  if (end != text && !*end && number >= range.min && number <= range.max) return true;
  return refuse(range.name, F(" must be a whole number from "), range.min, F(" to "), range.max);
}

inline bool readWord(const Sketch &sketch, Settings &settings, const char *word) {
  if (const char *text = valueOf(word, "payload")) return readPayload(settings, text);
  for (uint8_t i = 0; i < numberCount(sketch); i++) {
    const Range &range = rangeOf(sketch, i);
    if (const char *text = valueOf(word, range.name)) {
      return readNumber(range, settings.numbers[i], text);
    }
  }
  return refuse(word, F(" is not NAME=VALUE with a name that status lists"));
}

inline bool namesDiffer(char *const *words, uint8_t count) {
  for (uint8_t i = 0; i < count; i++) {
    for (uint8_t j = 0; j < i; j++) {
      if (strncmp(words[i], words[j], strcspn(words[i], "=") + 1) == 0) {
        return refuse(words[i], F(" repeats a name"));
      }
    }
  }
  return true;
}

// Changes `settings` by all the words, or prints one error and leaves them as they are.
inline bool change(const Sketch &sketch, Settings &settings, char *const *words, uint8_t count) {
  if (!namesDiffer(words, count)) return false;
  Settings wanted = settings;
  for (uint8_t i = 0; i < count; i++) {  // the frame first, as it brings defaults for the rest
    const char *name = valueOf(words[i], "frame");
    if (name && !readFrame(sketch, wanted, name)) return false;
  }
  for (uint8_t i = 0; i < count; i++) {
    if (!valueOf(words[i], "frame") && !readWord(sketch, wanted, words[i])) return false;
  }
  if (Problem problem = sketch.check(wanted)) return refuse(problem);
  if (airtimeMs(sketch, wanted) > LONGEST_PRESS_MS) {
    return refuse(F("a press may last "), LONGEST_PRESS_MS, F(" ms at most: lower repeats"));
  }
  settings = wanted;
  return true;
}

inline void printSettings(const Sketch &sketch, const Settings &settings) {
  Serial.print(F(" frame="));
  Serial.print(settings.frame->name);
  Serial.print(F(" payload="));
  Serial.print(settings.payload.digits);
  for (uint8_t i = 0; i < numberCount(sketch); i++) {
    Serial.print(' ');
    Serial.print(rangeOf(sketch, i).name);
    Serial.print('=');
    Serial.print(settings.numbers[i]);
  }
}
