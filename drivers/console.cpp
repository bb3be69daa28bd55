#include "drivers/console.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>

#include "core/host.h"
#include "core/numbers.h"
#include "formats/table.h"

namespace helmholtz {
namespace {

const Stopwatch kProgramTime;

struct StopSignals {
  std::atomic<bool> warned;
  std::atomic<int> ending;  // the signal, or 0
};

// Shared with the copies that this process makes of itself, so that all stop at once.
StopSignals* stop_signals = nullptr;

bool on_terminal() {
  static const bool kTerminal = isatty(STDERR_FILENO) == 1 && environment("TERM") != "dumb";
  return kTerminal;
}

void to_error_stream(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

// Even a process that drew no bar may share its terminal with one that did.
std::string bar_eraser() { return on_terminal() ? "\r\033[K" : ""; }

std::string name_of_signal(int signal) {
  return signal == SIGTERM ? "TERM" : signal == SIGINT ? "INT" : "HUP";
}

void leave_work_mark() {
  static bool left = false;
  const std::string path = environment(kWorkMarkVariable);
  if (!path.empty() && !std::exchange(left, true)) write_file(path, "");
}

std::string abbreviated(double count) {
  if (count >= 999'500) return fmt::format("{:.3g}M", count / 1e6);
  return count >= 999.5 ? fmt::format("{:.3g}k", count / 1e3) : fmt::format("{:.3g}", count);
}

class ProgressLine {
 public:
  explicit ProgressLine(std::string unit) : unit_(std::move(unit)) {}

  void show(const Progress& progress) {
    const double time = now();
    const double fraction =
        (double(progress.run) + double(progress.done) / double(progress.total)) /
        double(progress.runs);
    if (std::isnan(first_time_) || fraction < first_fraction_) {
      first_time_ = time;
      first_fraction_ = fraction;
      next_time_ = time + (on_terminal() ? 0.1 : 5);
    }
    if (time < next_time_) return;
    // A log gets a line at ever longer intervals, up to ten minutes.
    next_time_ = time + (on_terminal() ? 0.1 : std::clamp((time - first_time_) / 2, 10.0, 600.0));
    const double left = (1 - fraction) * (time - first_time_) / (fraction - first_fraction_);
    std::string line = fmt::format("{:3.0f}%", std::floor(100 * fraction));
    if (std::isfinite(left)) line += fmt::format("  {} left", format_duration(left));
    if (progress.runs > 1) line += fmt::format("  run {} of {}", progress.run + 1, progress.runs);
    if (!unit_.empty()) line += fmt::format("  {} {}/s", abbreviated(progress.per_second), unit_);
    if (progress.latest)
      line += fmt::format("  {} {}", progress.latest->key(), readable(progress.latest->value));
    to_error_stream(on_terminal() ? bar_eraser() + with_bar(line, fraction) : line + '\n');
  }

 private:
  static std::string with_bar(const std::string& line, double fraction) {
    winsize size{};
    const size_t columns =
        ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
    const size_t width = std::clamp<size_t>(columns / 8, 5, 30);
    return fmt::format("[{:<{}}] {}", std::string(size_t(fraction * double(width)), '#'), width,
                       line)
        .substr(0, columns - 1);
  }

  std::string unit_;
  double first_time_ = kNotANumber;
  double first_fraction_ = 0;
  double next_time_ = 0;
};

}  // namespace

void print(std::string_view text) {
  to_error_stream(bar_eraser());
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail("cannot write to standard output: {}", std::strerror(errno));
  }
}

std::optional<size_t> terminal_lines() {
  winsize size{};
  if (environment("TERM") == "dumb" || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return {};
  return size.ws_row > 0 ? size.ws_row : 24;
}

void note(std::string_view line) { to_error_stream(fmt::format("{}{}\n", bar_eraser(), line)); }

void tidy_up_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int signal) {
    remove_unfinished_file();
    std::raise(signal);
  };
  action.sa_flags = int(SA_RESETHAND);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGPIPE, SIGXCPU}) {
    if (std::signal(signal, SIG_IGN) != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

void catch_stop_signals() {
  void* memory =
      mmap(nullptr, sizeof(StopSignals), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  stop_signals = new (memory) StopSignals{};
  struct sigaction action {};
  action.sa_handler = [](int signal) {
    if (signal == SIGUSR1) {
      stop_signals->warned = true;
    } else {
      stop_signals->ending = signal;
    }
  };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT}) sigaction(signal, &action, nullptr);
  // A closed terminal is a reason to save too, unless nohup said otherwise.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);  // a log that nobody reads any more must not cost the run
}

bool was_signalled() {
  return was_signalled_to_end() || (stop_signals != nullptr && stop_signals->warned);
}
bool was_signalled_to_end() { return stop_signals != nullptr && stop_signals->ending != 0; }

Stopwatch program_time() { return kProgramTime; }

Host console_host(double max_time, const std::string& unit, bool shows_progress) {
  Host host;
  host.stop = [max_time] {
    return was_signalled() || (max_time > 0 && kProgramTime.wall_seconds() >= max_time);
  };
  host.stop_reason = [stop = host.stop]() -> std::string {
    if (!stop()) return "another rank was signalled, or out of time";
    if (!was_signalled()) return "--max-time";
    return fmt::format("signal {}",
                       was_signalled_to_end() ? name_of_signal(stop_signals->ending) : "USR1");
  };
  host.saved_work = leave_work_mark;
  host.note = note;
  if (shows_progress) {
    host.show = [line = std::make_shared<ProgressLine>(unit)](const Progress& progress) {
      line->show(progress);
    };
  }
  return host;
}

}  // namespace helmholtz
