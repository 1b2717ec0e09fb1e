// A key fob emulator for an Uno or Nano and a one-pin 315 or 433 MHz OOK module.
//   D9  the module's DATA, with 10 k to ground
//   D2  a button to ground
// Open the serial monitor at 115200 baud, with a line ending, and type `status`.
#include "fob.h"
#include "frames.h"

const Range RANGES[] = {{"unit_us", 50, 1000, 0}};

uint16_t chipCycles(const Settings &settings) {
  return settings.numbers[TIMING] * clockCyclesPerMicrosecond();
}

uint8_t dutyPercent(const Settings &) { return 10; }

Problem nothingToDo(const Settings &) { return nullptr; }

// These modules stop their oscillator while DATA is low.
void radioOff() {
  digitalWrite(DATA_PIN, LOW);
  pinMode(DATA_PIN, OUTPUT);
}

const Sketch SKETCH = {"ook",      FRAMES,      countOf(FRAMES), RANGES,      countOf(RANGES),
                       chipCycles, dutyPercent, nothingToDo,     nothingToDo, radioOff};
Fob fob(SKETCH);

void setup() { fob.begin(); }

void loop() { fob.poll(); }
