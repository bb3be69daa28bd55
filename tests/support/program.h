// Running the executable as a user would.
#pragma once

#include <sys/types.h>

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "store/run_file.h"
#include "tests/support/scratch.h"

namespace helmholtz {

struct Ended {
  int status = 0;
  std::string out;
  std::string err;
};

// A shell command in a session of its own, with `helmholtz` and `mpirun` on its path.
class Process {
 public:
  explicit Process(const std::string& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  void signal(int number) const;
  void kill_all() const;
  Ended wait();

 private:
  pid_t id_;
  std::string logs_;
  bool ended_ = false;
};

Ended shell(const std::string& command);

// Its standard output. The test fails unless the status is 0.
std::string succeed(const std::string& command);
nlohmann::json json_of(const std::string& command);

// Status 2, and one line that has these words.
void expect_refusal(const std::string& command, const std::string& words);

// "helmholtz", under mpirun if there are several ranks.
std::string on_ranks(size_t ranks);

// "helmholtz", with these settings of tests/faults/injector.cpp.
std::string with_faults(const std::string& settings);

bool eventually(const std::function<bool()>& condition, double seconds = 60);
bool has_reached(const fs::path& run, uint64_t step);
RunHeader header_of(const fs::path& run);

// Parameters, moments, statistics and results, bit for bit.
void expect_same_runs(const fs::path& a, const fs::path& b);

// A table of binary rows that share a few causes, and one of mixed heavy-tailed sources.
void write_binary_table(const fs::path& path, size_t rows, size_t width = 20);
void write_real_table(const fs::path& path, size_t rows, size_t width = 6);

size_t occurrences(const std::string& text, const std::string& words);

}  // namespace helmholtz
