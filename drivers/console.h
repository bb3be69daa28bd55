// The terminal or the batch log, and the signals and the clock that stop a command.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "run/pacer.h"

namespace helmholtz {

// To standard output. Fails if it cannot be written.
void print(std::string_view text);

// Nothing if standard output is no terminal.
std::optional<size_t> terminal_lines();

// To standard error, as a line of its own.
void note(std::string_view line);

// A signal that ends the process first removes the file that it was writing.
void tidy_up_on_signals();

// From here on USR1, TERM and INT only ask for a stop, however often they come.
void catch_stop_signals();
bool was_signalled();
bool was_signalled_to_end();  // by TERM or INT, and not just warned by USR1

Stopwatch program_time();

// Names a file that a command makes when it first saves new work. `job` learns of progress by it,
// since a launcher may lose the exit status, and a study may be too large to look through.
constexpr const char* kWorkMarkVariable = "HELMHOLTZ_WORK_MARK";

// It stops on a signal, or `max_time` seconds after the program began if that is above 0. Progress,
// counted in `unit`, is a bar on a terminal and a line now and then in a log.
Host console_host(double max_time, const std::string& unit, bool shows_progress);

}  // namespace helmholtz
