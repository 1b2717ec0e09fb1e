// The FSK frame. A high chip is the upper tone, and the carrier stays on between frames.
#pragma once
#include "sketch.h"

// 64 chips of preamble, a sync that breaks the Manchester rule, then the payload and its CRC-8
// (polynomial 0x07, starting from 0) in Manchester, highest bit first.
inline void manchester(Chips &chips, const Payload &payload, uint16_t) {
  for (uint8_t i = 0; i < 32; i++) chips.pulse(1, 1);
  chips.pulse(3, 3);
  chips.pulse(1, 1);
  uint8_t crc = 0;
  for (uint8_t i = 0; i < payload.bits(); i++) {
    chips.manchester(payload.at(i));
    crc = (crc << 1) ^ (crc >> 7 != payload.at(i) ? 0x07 : 0);
  }
  for (int8_t i = 7; i >= 0; i--) chips.manchester(bitRead(crc, i));
}

const Frame FRAMES[] = {
    // name, payload, rate_baud, repeats, fewest and most digits
    {"manchester", "a5c33c5a0ff01e87", 5000, 3, 2, 32, manchester},
};
