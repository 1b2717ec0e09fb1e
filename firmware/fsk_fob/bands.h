// Where the FSK fob may send. The CC1101 tunes much further, over aircraft and distress channels.
#pragma once
#include "sketch.h"

const int8_t POWERS_DBM[] = {-30, -20, -15, -10, 0, 5, 7, 10};

struct Band {
  int32_t low_hz, high_hz;
  uint8_t duty_percent;
  uint8_t test0;                         // lets the chip choose its VCO, or holds the upper one
  uint8_t patable[countOf(POWERS_DBM)];  // the datasheet's, for multi-layer inductors
};

const Band BANDS[] = {
    {300000000, 322000000, 10, 0x0B, {0x12, 0x0D, 0x1C, 0x34, 0x51, 0x85, 0xCB, 0xC2}},
    {433050000, 434790000, 10, 0x09, {0x12, 0x0E, 0x1D, 0x34, 0x60, 0x84, 0xC8, 0xC0}},
    {868000000, 868600000, 1, 0x09, {0x03, 0x0F, 0x1E, 0x27, 0x50, 0x81, 0xCB, 0xC2}},
    {902000000, 928000000, 10, 0x09, {0x03, 0x0E, 0x1E, 0x27, 0x8E, 0xCD, 0xC7, 0xC0}},
};

// The band that holds the whole signal, or null.
inline const Band *bandAround(int32_t carrier_hz, int32_t half_width_hz) {
  for (const Band &band : BANDS) {
    if (carrier_hz - half_width_hz >= band.low_hz && carrier_hz + half_width_hz <= band.high_hz) {
      return &band;
    }
  }
  return nullptr;
}

// The place in POWERS_DBM, or -1.
inline int8_t powerStep(int32_t power_dbm) {
  int8_t step = countOf(POWERS_DBM) - 1;
  while (step >= 0 && POWERS_DBM[step] != power_dbm) step--;
  return step;
}
