#include "cluster/sbatch.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "cluster/launcher.h"
#include "core/error.h"
#include "core/host.h"
#include "core/numbers.h"
#include "core/text.h"

namespace helmholtz {
namespace {

struct SbatchFlag {
  std::string_view name;  // empty for one that does not concern us
  std::string value;
};

// Those that concern us, with their letters. A name comes before any longer one that starts with
// it.
constexpr std::array<std::pair<std::string_view, char>, 15> kKnownFlags{{{"time", 't'},
                                                                         {"partition", 'p'},
                                                                         {"account", 'A'},
                                                                         {"ntasks", 'n'},
                                                                         {"array", 'a'},
                                                                         {"nodes", 'N'},
                                                                         {"ntasks-per-node", 0},
                                                                         {"signal", 0},
                                                                         {"no-requeue", 0},
                                                                         {"open-mode", 0},
                                                                         {"wrap", 0},
                                                                         {"test-only", 0},
                                                                         {"help", 'h'},
                                                                         {"usage", 0},
                                                                         {"version", 'V'}}};

// sbatch takes any start of a long name, and a letter after others that need no value.
SbatchFlag recognize(const std::string& flag) {
  if (!flag.starts_with('-') || flag.size() < 2 || flag == "--")
    refuse("--sbatch: '{}' is not a flag such as --mem=4G", excerpt(flag));
  const bool is_long = flag.starts_with("--");
  const size_t last =
      std::min(is_long ? flag.find('=') : flag.find_first_not_of("HOQWsv", 1), flag.size());
  for (const auto& [name, letter] : kKnownFlags) {
    if (is_long ? name.starts_with(flag.substr(2, last - 2)) : letter != 0 && flag[last] == letter)
      return {name, flag.substr(std::min(last + 1, flag.size()))};
  }
  return {};
}

template <class T>
void fill(std::optional<T>& field, const T& value, std::string_view own_flag) {
  if (field && *field != value) refuse("it contradicts --{}", own_flag);
  field = value;
}

void fill(std::string& field, const std::string& value, std::string_view own_flag) {
  if (!field.empty() && field != value) refuse("it contradicts --{}", own_flag);
  field = value;
}

uint64_t positive_count(const std::string& text) {
  const uint64_t count = parse_count(text);
  if (count == 0) refuse("it must be at least 1");
  return count;
}

// Whether the request now says all that the flag did.
bool take_up(JobRequest& request, const SbatchFlag& flag) {
  const auto& [name, value] = flag;
  if (name == "time") {
    fill(request.minutes, minutes_in(value), name);
  } else if (name == "partition" || name == "account") {
    fill(name == "partition" ? request.partition : request.account, value, name);
  } else if (name == "ntasks") {
    fill(request.tasks, positive_count(value), "tasks");
  } else if (name == "array") {
    fill(request.array, value, name);
  } else if (name == "signal" || name == "no-requeue" ||
             (name == "open-mode" && value != "append")) {
    refuse("the job could not save and go on. To keep it from requeueing, give --max-requeues 0");
  } else if (name == "wrap" || name == "test-only" || name == "help" || name == "usage" ||
             name == "version") {
    refuse("sbatch would not submit this job; --dry-run prints its script");
  } else {
    return false;
  }
  return true;
}

// The warning can come a minute early, so a short job gets a short one.
uint64_t warning_seconds(std::optional<uint64_t> minutes) {
  if (const std::string usual = environment("SBATCH_TIMELIMIT"); !minutes && !usual.empty())
    minutes = in_context("SBATCH_TIMELIMIT", [&] { return minutes_in(usual); });
  return minutes.value_or(0) > 0 ? std::clamp<uint64_t>(6 * *minutes, 10, 120) : 120;
}

}  // namespace

uint64_t minutes_in(const std::string& time) {
  if (const std::string word = lower_case(time);
      word == "infinite" || word == "unlimited" || word == "-1")
    return 0;
  const std::optional<double> number = to_number(time);
  const double minutes = std::ceil(number ? *number : parse_seconds(time) / 60);
  if (number.value_or(0) < 0 || minutes > 1e9) refuse("'{}' is not a time limit", excerpt(time));
  return uint64_t(minutes);
}

std::string array_of(size_t tasks) { return tasks > 1 ? fmt::format("1-{}", tasks) : ""; }

void add_sbatch_flags(JobRequest& request, const std::vector<std::string>& flags) {
  std::optional<uint64_t> most_nodes;
  std::optional<uint64_t> per_node;
  for (const std::string& text : flags) {
    const SbatchFlag flag = recognize(text);
    in_context(fmt::format("sbatch's {}", excerpt(text)), [&] {
      const size_t switches = text.starts_with("--") ? 0 : text.find_first_not_of("HOQWsv", 1);
      if (!take_up(request, flag)) {
        request.other_flags.push_back(text);
      } else if (switches > 1) {
        request.other_flags.push_back(text.substr(0, switches));
      }
      if (flag.name == "ntasks-per-node") per_node = positive_count(flag.value);
      if (flag.name != "nodes") return;
      request.least_nodes = positive_count(split(flag.value, "-").front());
      most_nodes = positive_count(split(flag.value, "-").back());
    });
  }
  if (!per_node) return;
  if (!request.tasks) request.tasks = request.least_nodes * *per_node;
  if (most_nodes && *request.tasks > *most_nodes * *per_node)
    refuse("--tasks {} contradicts sbatch's --nodes and --ntasks-per-node", *request.tasks);
}

size_t within_cluster(size_t tasks) {
  const std::string cores = ask_program({"sinfo", "--noheader", "--format=%C"}).output;
  const auto total = to_number(split(split(cores, "\n")[0], "/").back());
  return total && *total >= 1 ? std::min(tasks, size_t(*total)) : tasks;
}

std::vector<std::string> sbatch_flags(const JobRequest& request) {
  const std::string array = request.array.value_or("");
  const uint64_t tasks = request.tasks.value_or(1);
  if (request.least_nodes > tasks)
    refuse("sbatch's --nodes asks for more nodes than the job's {}: give --tasks",
           counted(tasks, "task"));
  std::vector<std::string> flags{
      "--job-name=" + request.name,
      fmt::format("--output={}/{}.log", replace_all(request.logs, "%", "%%"),
                  array.empty() ? "%j" : "%A_%a"),
      "--open-mode=append",
      "--requeue",
      fmt::format("--ntasks={}", tasks),
      fmt::format("--signal=B:USR1@{}", warning_seconds(request.minutes))};
  if (!array.empty()) flags.push_back("--array=" + array);
  if (request.minutes) flags.push_back(fmt::format("--time={}", *request.minutes));
  if (!request.partition.empty()) flags.push_back("--partition=" + request.partition);
  if (!request.account.empty()) flags.push_back("--account=" + request.account);
  flags.insert(flags.end(), request.other_flags.begin(), request.other_flags.end());
  return flags;
}

Reply submit_script(const std::filesystem::path& script, std::vector<std::string> flags) {
  forget_launch();
  unset_variables({"SBATCH_ARRAY_INX", "SBATCH_NO_REQUEUE"});
  if (!environment("SLURM_JOB_ID").empty()) {
    unset_variables({"SLURM_"}, {"SLURM_CONF", "SLURM_CLUSTERS", "SLURM_HINT", "SLURM_JWT",
                                 "SLURM_DEBUG_FLAGS"});
  }
  flags.insert(flags.begin(), "sbatch");
  flags.push_back(script);
  return ask_program(flags);
}

}  // namespace helmholtz
