/* An Uno in simavr, with a button on D2 and a CC1101 on SPI.
 *
 *   uno HEX RADIO                    follow a script on standard input, as fast as possible
 *   uno HEX RADIO FD PORT SPEED      be the board behind a pty, whose master is FD, at up to SPEED
 *                                    times real time; opening PORT resets it, as DTR would
 *
 * HEX is a sketch or a bootloader. RADIO is `cc1101`, `absent`, or `stuck` for one that never
 * reaches TX. Script lines are `MS type HEX`, `MS button 0|1`, `MS reset -` and `MS end -`.
 * Standard output gets `CYCLE pin LEVEL` for D9, `CYCLE serial BYTE`, and `CYCLE radio STATE`,
 * where the state `tx` is followed by the registers in hex.
 */
#include <simavr/avr_ioport.h>
#include <simavr/avr_spi.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_hex.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#define CYCLES_PER_MS 16000
#define LOG(format, ...) printf("%llu " format "\n", (unsigned long long)now(), ##__VA_ARGS__)

static avr_t *avr;
static const char *radio;
static int master = -1, button_down;
static uint64_t cycles_before_reset, last_output;

static uint64_t now(void) { return cycles_before_reset + avr->cycle; }

static avr_irq_t *pin(char port, int bit) {
  return avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(port), bit);
}

static avr_irq_t *uart(int line) { return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), line); }
static avr_irq_t *spi(int line) { return avr_io_getirq(avr, AVR_IOCTL_SPI_GETIRQ(0), line); }

/* The CC1101: single reads and writes, and the strobes that a transmitter needs. */

static uint8_t registers[64];
static int selected, header = -1, transmitting;
static uint64_t settled; /* the cycle at which the last change of state is complete */

static void strobe(int command) {
  if (command == 0x30) memset(registers, 0, sizeof registers);
  if ((command == 0x30 || command == 0x36) && transmitting) {
    transmitting = 0;
    settled = now() + CYCLES_PER_MS / 4;
    LOG("radio idle");
  }
  if (command == 0x39 && !transmitting && now() >= settled) LOG("radio sleep");
  if (command == 0x35 && strcmp(radio, "stuck")) {
    char hex[2 * sizeof registers + 1];
    for (size_t i = 0; i < sizeof registers; i++) sprintf(hex + 2 * i, "%02x", registers[i]);
    transmitting = 1;
    settled = now() + CYCLES_PER_MS * 4 / 5; /* calibration */
    LOG("radio tx %s", hex);
  }
}

static uint8_t answer(uint8_t byte) {
  int first = header, address = byte & 0x3f;
  if (!selected || !strcmp(radio, "absent")) return 0xff;
  header = -1;
  if (first == 0xf5) return now() < settled ? 0x08 : transmitting ? 0x13 : 0x01; /* MARCSTATE */
  if (first >= 0x80) return registers[first & 0x3f];
  if (first >= 0) registers[first & 0x3f] = byte;
  else if (address >= 0x30 && address <= 0x3d && !(byte & 0x40)) strobe(address);
  else header = byte;
  return 0x0f;
}

static void on_spi(avr_irq_t *irq, uint32_t byte, void *_) {
  avr_raise_irq(spi(SPI_IRQ_INPUT), answer(byte));
}

static void on_select(avr_irq_t *irq, uint32_t level, void *_) {
  selected = !(level & 1);
  header = -1;
}

/* The board. */

static uint8_t typed[1 << 16];
static uint16_t typed_head, typed_tail;
static int uart_full;

static void on_room(avr_irq_t *irq, uint32_t value, void *full) { uart_full = full != NULL; }

static void on_serial(avr_irq_t *irq, uint32_t byte, void *_) {
  if (master >= 0) write(master, &(uint8_t){byte}, 1);
  last_output = now();
  LOG("serial %u", byte);
}

static void on_data(avr_irq_t *irq, uint32_t value, void *_) {
  static int level;
  if ((int)(value & 1) != level) LOG("pin %d", level = value & 1);
}

static void hold_inputs(void) {
  avr_ioport_external_t button = {.name = 'D', .mask = 1 << 2, .value = !button_down << 2};
  avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('D'), &button);
  avr_raise_irq(pin('D', 2), button_down);
  avr_raise_irq(pin('D', 2), !button_down);
  avr_raise_irq(pin('B', 4), !strcmp(radio, "absent"));
}

static void reset(void) {
  uint64_t moment = now();
  uint32_t no_console = 0;
  avr_reset(avr);
  cycles_before_reset = moment - avr->cycle;
  avr_regbit_set(avr, avr->reset_flags.extrf); /* only then does the bootloader listen */
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_console);
  typed_tail = typed_head;
  uart_full = 0;
  hold_inputs();
}

static void run_until(uint64_t cycle) {
  while (now() < cycle) {
    int listening = avr->data[0xc1] & 0x10; /* RXEN0 */
    while (listening && !uart_full && typed_tail != typed_head) {
      avr_raise_irq(uart(UART_IRQ_INPUT), typed[typed_tail++]);
    }
    int state = avr_run(avr);
    if (state == cpu_Done || state == cpu_Crashed) exit(2);
  }
}

static void follow_script(void) {
  static char verb[16], argument[8192];
  for (double ms; scanf("%lf %15s %8191s", &ms, verb, argument) == 3;) {
    run_until(ms * CYCLES_PER_MS);
    if (!strcmp(verb, "reset")) reset();
    if (!strcmp(verb, "button")) {
      button_down = atoi(argument);
      hold_inputs();
    }
    if (!strcmp(verb, "type")) {
      for (char *hex = argument; *hex; hex += 2) sscanf(hex, "%2hhx", &typed[typed_head++]);
    }
  }
}

static void serve(const char *port, double speed) {
  int opens = inotify_init1(IN_NONBLOCK), parent = getppid();
  inotify_add_watch(opens, port, IN_OPEN);
  fcntl(master, F_SETFL, O_NONBLOCK);
  setvbuf(stdout, NULL, _IOLBF, 0);
  LOG("plugged");
  for (char bytes[256]; getppid() == parent;) {
    if (read(opens, bytes, sizeof bytes) > 0) {
      usleep(100000); /* programs flush the port just after they open it */
      reset();
    }
    int count = read(master, bytes, sizeof bytes);
    for (int i = 0; i < count; i++) typed[typed_head++] = bytes[i];
    run_until(now() + 4 * CYCLES_PER_MS);
    /* A bootloader gives up after one simulated second, which a busy host must not miss. */
    int waiting = avr->reset_pc && avr->pc >= avr->reset_pc;
    usleep(waiting && now() > last_output + 40 * CYCLES_PER_MS ? 8000 : 4000 / speed);
  }
}

static void skip_sleep(avr_t *_, avr_cycle_count_t cycles) {}
static void stay_quiet(avr_t *_, const int level, const char *format, va_list arguments) {}

int main(int argc, char **argv) {
  ihex_chunk_p chunks;
  int count = argc < 3 ? 0 : read_ihex_chunks(argv[1], &chunks);
  if (count < 1) return 1;
  radio = argv[2];
  avr_global_logger_set(stay_quiet);
  avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr->frequency = 1000 * CYCLES_PER_MS;
  avr->sleep = skip_sleep;
  avr->codeend = avr->flashend;
  avr->reset_pc = chunks[0].baseaddr;
  for (int i = 0; i < count; i++) {
    if (chunks[i].baseaddr + chunks[i].size > avr->flashend + 1) return 1;
    memcpy(avr->flash + chunks[i].baseaddr, chunks[i].data, chunks[i].size);
  }
  avr_irq_register_notify(uart(UART_IRQ_OUTPUT), on_serial, NULL);
  avr_irq_register_notify(uart(UART_IRQ_OUT_XON), on_room, NULL);
  avr_irq_register_notify(uart(UART_IRQ_OUT_XOFF), on_room, &uart_full);
  avr_irq_register_notify(spi(SPI_IRQ_OUTPUT), on_spi, NULL);
  avr_irq_register_notify(pin('B', 1), on_data, NULL);
  avr_irq_register_notify(pin('B', 2), on_select, NULL);
  reset();
  if (argc < 6) {
    follow_script();
  } else {
    master = atoi(argv[3]);
    serve(argv[4], atof(argv[5]));
  }
  return 0;
}
