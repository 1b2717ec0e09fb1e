// A key fob emulator for an Uno or Nano and a CC1101 module, which takes 3.3 V on every pin.
//   D9 GDO0   D10 CSN   D11 MOSI   D12 MISO   D13 SCK   D2 a button to ground
// Open the serial monitor at 115200 baud, with a line ending, and type `status`.
#include "bands.h"
#include "cc1101.h"
#include "fob.h"
#include "frames.h"

enum : uint8_t { RATE_BAUD = TIMING, FREQ_HZ, DEVIATION_HZ, POWER_DBM };

const Range RANGES[] = {
    {"rate_baud", 1000, 20000, 0},
    {"freq_hz", 300000000, 928000000, 433920000},
    {"deviation_hz", 2000, 100000, 20000},
    {"power_dbm", -30, 10, -10},
};

const Band *bandOf(const Settings &settings) {
  const int32_t *numbers = settings.numbers;
  // Carson's rule, and a sixteenth more, by which the chip's deviation may exceed the one asked for.
  int32_t half_width_hz = numbers[DEVIATION_HZ] * 17 / 16 + numbers[RATE_BAUD] / 2;
  return bandAround(numbers[FREQ_HZ], half_width_hz);
}

uint16_t chipCycles(const Settings &settings) {
  return (F_CPU + settings.numbers[RATE_BAUD] / 2) / settings.numbers[RATE_BAUD];
}

uint8_t dutyPercent(const Settings &settings) { return bandOf(settings)->duty_percent; }

Problem check(const Settings &settings) {
  if (!bandOf(settings)) {
    return F("both tones must lie in 300-322, 433.05-434.79, 868-868.6 or 902-928 MHz");
  }
  if (powerStep(settings.numbers[POWER_DBM]) < 0) {
    return F("power_dbm must be one of: -30 -20 -15 -10 0 5 7 10");
  }
  return nullptr;
}

Problem radioOn(const Settings &settings) {
  const Band &band = *bandOf(settings);
  cc1101::Tuning tuning;
  tuning.carrier_hz = settings.numbers[FREQ_HZ];
  tuning.rate_baud = settings.numbers[RATE_BAUD];
  tuning.deviation_hz = settings.numbers[DEVIATION_HZ];
  tuning.patable = band.patable[powerStep(settings.numbers[POWER_DBM])];
  tuning.test0 = band.test0;
  return cc1101::transmit(tuning);
}

const Sketch SKETCH = {"fsk",      FRAMES,      countOf(FRAMES), RANGES,  countOf(RANGES),
                       chipCycles, dutyPercent, check,           radioOn, cc1101::sleep};
Fob fob(SKETCH);

void setup() { fob.begin(); }

void loop() { fob.poll(); }
