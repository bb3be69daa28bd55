#include "tests/support/program.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>

#include "core/clock.h"
#include "core/host.h"
#include "core/numbers.h"
#include "core/text.h"
#include "formats/checksum.h"
#include "math/random.h"

namespace helmholtz {
namespace {

// Shared memory and loopback only, and more ranks than cores.
void set_environment() {
  for (const char* setting :
       {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_pml=ob1",
        "OMPI_MCA_btl=self,vader", "OMPI_MCA_oob_tcp_if_include=lo",
        "OMPI_MCA_mpi_yield_when_idle=1", "OMPI_MCA_rmaps_base_oversubscribe=1",
        "OMPI_MCA_hwloc_base_binding_policy=none", "OMPI_MCA_odls_base_sigkill_timeout=0",
        "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe"}) {
    const std::vector<std::string> parts = split(setting, "=");
    setenv(parts[0].c_str(), parts[1].c_str(), 1);
  }
  // For a sanitized build: Open MPI frees little, and one test preloads a library.
  setenv("ASAN_OPTIONS", "detect_leaks=0:verify_asan_link_order=0", 1);
  // What killed ranks leave behind then goes with the test's folder.
  for (const char* name : {"OMPI_MCA_orte_tmpdir_base", "OMPI_MCA_btl_vader_backing_directory"}) {
    setenv(name, fs::current_path().c_str(), 0);
  }
  const std::string path =
      fmt::format("{}:{}:{}", fs::path(PROGRAM).parent_path().string(),
                  fs::path(MPIRUN).parent_path().string(), environment("PATH"));
  setenv("PATH", path.c_str(), 1);
}

std::string contents(const RunFile& file) {
  std::string all = fmt::format("{} {}", name_of(file.header().status), file.header().step);
  all += bytes_of(file.parameters(Parameters::best).packed());
  all += bytes_of(file.parameters(Parameters::last).packed());
  all += bytes_of(file.checkpoint().state.packed());
  return all;
}

std::map<std::string, std::vector<double>> numbers(const RunFile& file) {
  const History history = file.history();
  std::map<std::string, std::vector<double>> all{
      {"step", {history.steps.begin(), history.steps.end()}}};
  for (const History::Column& column : history.columns) all[column.name] = column.values;
  for (const auto& [split, figures] : file.results()) {
    for (const Figure& figure : figures) all[split].push_back(figure.value);
  }
  return all;
}

}  // namespace

Process::Process(const std::string& command) {
  static int count = 0;
  logs_ = fs::absolute(fmt::format(".log{}", count++));
  id_ = fork();
  if (id_ != 0) return;
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // an endless run must not outlive a test that was killed
  set_environment();
  const std::string script = fmt::format("exec </dev/null >{0}.out 2>{0}.err; {1}", logs_, command);
  execl("/bin/sh", "sh", "-c", script.c_str(), nullptr);
  std::_Exit(127);
}

Process::~Process() {
  if (ended_) return;
  kill_all();
  waitpid(id_, nullptr, 0);
}

void Process::signal(int number) const { kill(id_, number); }

// mpirun gives each rank a process group of its own, so only the session holds them all.
void Process::kill_all() const {
  kill(id_, SIGKILL);
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const auto process = to_number(entry.path().filename().string());
    if (process && getsid(pid_t(*process)) == id_) kill(pid_t(*process), SIGKILL);
  }
}

Ended Process::wait() {
  int status = 0;
  waitpid(id_, &status, 0);
  ended_ = true;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(logs_ + ".out"), read_file(logs_ + ".err")};
}

Ended shell(const std::string& command) { return Process(command).wait(); }

std::string succeed(const std::string& command) {
  const Ended ended = shell(command);
  EXPECT_EQ(ended.status, 0) << command << '\n' << ended.err;
  return ended.out;
}

nlohmann::json json_of(const std::string& command) {
  return nlohmann::json::parse(succeed(command + " --format json"));
}

void expect_refusal(const std::string& command, const std::string& words) {
  const Ended ended = shell(command);
  EXPECT_EQ(ended.status, 2) << command;
  EXPECT_THAT(ended.err, testing::HasSubstr(words)) << command;
  EXPECT_EQ(occurrences(ended.err, command.starts_with("mpirun") ? "helmholtz: " : "\n"), 1)
      << ended.err;
}

std::string on_ranks(size_t ranks) {
  return ranks == 1 ? "helmholtz" : fmt::format("mpirun -n {} helmholtz", ranks);
}

std::string with_faults(const std::string& settings) {
  return fmt::format("env LD_PRELOAD={} {} helmholtz", INJECTOR, settings);
}

bool eventually(const std::function<bool()>& condition, double seconds) {
  for (const double end = now() + seconds; now() < end; sleep_for(0.005)) {
    if (condition()) return true;
  }
  return false;
}

RunHeader header_of(const fs::path& run) { return RunFile(run_file_in(run)).header(); }

bool has_reached(const fs::path& run, uint64_t step) {
  return fs::exists(run_file_in(run)) && header_of(run).step >= step;
}

void expect_same_runs(const fs::path& a, const fs::path& b) {
  const RunFile first(run_file_in(a));
  const RunFile second(run_file_in(b));
  EXPECT_TRUE(contents(first) == contents(second)) << a << " and " << b << " differ";
  EXPECT_EQ(numbers(first), numbers(second));
}

void write_binary_table(const fs::path& path, size_t rows, size_t width) {
  Stream stream(7, Purpose::test_data, 0, 0);
  std::string text;
  for (size_t r = 0; r < rows; ++r) {
    const uint32_t causes = stream.word();
    for (size_t c = 0; c < width; ++c) {
      text += ((causes >> (c % 4)) % 2 == 1) != (stream.uniform() < 0.05) ? '1' : '0';
      text += c + 1 < width ? ',' : '\n';
    }
  }
  write_file(path, text);
}

void write_real_table(const fs::path& path, size_t rows, size_t width) {
  Stream stream(8, Purpose::test_data, 0, 0);
  std::string text;
  for (size_t r = 0; r < rows; ++r) {
    double value = 0;
    for (size_t c = 0; c < width; ++c) {
      const double size = std::log(stream.uniform());
      value = value / 2 + (stream.below(2) == 0 ? size : -size);
      text += fmt::format("{:.5f}{}", value, c + 1 < width ? ',' : '\n');
    }
  }
  write_file(path, text);
}

size_t occurrences(const std::string& text, const std::string& words) {
  return split(text, words).size() - 1;
}

}  // namespace helmholtz
