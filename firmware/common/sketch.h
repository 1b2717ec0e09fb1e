// What differs between the sketches: their frames, their own settings and their radio.
#pragma once
#include "chips.h"

typedef const __FlashStringHelper *Problem;  // null when there is none

// Hex digits, as typed.
struct Payload {
  char digits[33];

  uint8_t bits() const { return 4 * strlen(digits); }

  // Counted from the left.
  bool at(uint8_t index) const {
    char digit = digits[index / 4];
    return bitRead(isdigit(digit) ? digit - '0' : digit - 'a' + 10, 3 - index % 4);
  }
};

struct Frame {
  const char *name;
  const char *payload;  // this and the next two are defaults, which choosing the frame restores
  int32_t timing;
  uint8_t repeats;
  uint8_t min_digits, max_digits;
  void (*build)(Chips &chips, const Payload &payload, uint16_t counter);
};

struct Range {
  const char *name;
  int32_t min, max, initial;
};

// Places in Settings::numbers. A sketch's own start at TIMING, which sets the length of a chip.
enum : uint8_t { COUNT, INTERVAL_MS, REPEATS, TIMING, MAX_NUMBERS = TIMING + 4 };

struct Settings {
  const Frame *frame;
  Payload payload;
  int32_t numbers[MAX_NUMBERS];
};

struct Sketch {
  const char *name;
  const Frame *frames;
  uint8_t frame_count;
  const Range *ranges;
  uint8_t range_count;
  uint16_t (*chipCycles)(const Settings &);
  uint8_t (*dutyPercent)(const Settings &);
  Problem (*check)(const Settings &);  // for what the ranges cannot say
  Problem (*radioOn)(const Settings &);
  void (*radioOff)();
};

template <typename T, size_t N>
constexpr uint8_t countOf(const T (&)[N]) {
  return N;
}
