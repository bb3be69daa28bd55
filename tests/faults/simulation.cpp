// Runs `helmholtz study` on several workers of a simulated cluster, once for each schedule.
//
//   simulation FIRST LAST
//
// A worker that is killed or stopped is started again, as SLURM or its user would. The same number
// always gives the same schedule.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "cluster/programs.h"
#include "core/error.h"
#include "core/numbers.h"
#include "core/text.h"
#include "drivers/command_line.h"
#include "formats/hdf5.h"
#include "math/processor.h"
#include "run/platform.h"
#include "tests/faults/world.h"

namespace simulation {
namespace {

using namespace helmholtz;

using Contents = std::map<std::string, std::vector<double>>;

constexpr const char* kStudy =
    "study bars --bars-size 2 --hidden 2 --steps 2 --final-examples 20 --checkpoint-every 1ms "
    "--snapshot-every 2 --jobs 1 --out study --seeds ";

// Every number in the study's file, its runs' files and their snapshots.
Contents contents_of_study() {
  Contents contents;
  for (const auto& entry : fs::recursive_directory_iterator("study")) {
    const fs::path& path = entry.path();
    if (path.extension() != ".h5" || path.filename() == "run.previous.h5") continue;
    const hdf5::Node root = hdf5::Node::open(path);
    for (const std::string& name : root.all_datasets()) {
      if (name.starts_with("plan/") || name.starts_with("records/")) continue;
      contents[path / name] = root[name].values<double>();
    }
  }
  return contents;
}

class Schedule {
 public:
  // Number 0 is one undisturbed worker. Each of the others leaves some kinds of fault out, since a
  // kill can hide what a pause would have shown.
  Schedule(World& world, uint64_t number) : world_(*new (&world) World{std::mt19937_64(number)}) {
    fs::remove_all("study");
    fs::remove("log");
    constexpr std::array<int, kFaults> kBudget{3, 2, 3, 5, 4, 100, 100, 3};
    for (size_t fault = 0; fault < kFaults && number > 0; ++fault)
      world.budget[fault] = world.below(3) > 0 ? kBudget[fault] : 0;
    for (Time& skew : world.skews)
      skew = world.deals(kSkew, 1) ? world.up_to(7200) - 3600 * kSecond : 0;
    seeds_.assign(number == 0 ? 1 : 2 + world.below(world.workers.size() - 1), "1-2");
    if (number > 0 && world.below(2) == 0) {  // so that the study grows while it runs
      for (size_t w = 0; w < seeds_.size(); ++w) seeds_[w] = std::array{"1", "2", "1-2"}[w % 3];
    }
    is_array_ = number > 0 && world.below(2) == 0;
  }

  // What went wrong, if anything.
  std::string run() {
    for (size_t w = 0; w < seeds_.size(); ++w) start(w, world_.below(2) == 0 ? 0.01 : 3);
    for (size_t left = seeds_.size(); left > 0;) {
      world_.pass_turn();
      int ending = 0;
      const pid_t pid = wait(&ending);
      const auto w =
          size_t(std::ranges::find(world_.workers, pid, &Worker::pid) - world_.workers.data());
      world_.workers[w].pid = 0;
      const int status = shell_status(ending);
      if (status == 0) {
        --left;
      } else if (status == kKilledStatus || (status == 75 && world_.dealt[kStop] > 0)) {
        start(w, 120);
      } else {
        end_all();
        return status == kViolationStatus ? world_.violation.data()
                                          : fmt::format("a worker ended with status {}", status);
      }
    }
    const std::string log = read_file("log");
    if (log.find("damaged") != std::string::npos) return "a whole file was called damaged";
    if (world_.takeovers == 0 && world_.dealt[kPause] == 0 &&
        log.find("taken over") != std::string::npos)
      return "a worker gave up a lease that nobody had taken";
    return "";
  }

 private:
  void start(size_t w, double within_seconds) {
    Worker& worker = world_.workers[w] = {.wakes = world_.time + world_.up_to(within_seconds),
                                          .host = world_.below(world_.skews.size())};
    sem_init(&worker.turn, 1, 0);
    std::fflush(nullptr);
    if (const pid_t child = fork(); child != 0) {
      worker.pid = child;
      return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const int log = open("log", O_WRONLY | O_CREAT | O_APPEND, 0666);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(log, stream);
    if (is_array_) {
      setenv("SLURM_ARRAY_TASK_COUNT", std::to_string(seeds_.size()).c_str(), 1);
      setenv("SLURM_ARRAY_TASK_ID", std::to_string(w).c_str(), 1);
    }
    become_worker(world_, w, fs::absolute("study"));
    std::_Exit(run_command_line(split(kStudy + seeds_[w], " ")));
  }

  void end_all() const {
    for (const Worker& worker : world_.workers) {
      if (worker.pid != 0 && kill(worker.pid, SIGKILL) == 0) waitpid(worker.pid, nullptr, 0);
    }
  }

  World& world_;
  std::vector<std::string> seeds_;  // by worker
  bool is_array_ = false;
};

int simulate(uint64_t first, uint64_t last) {
  World& world = *static_cast<World*>(
      mmap(nullptr, sizeof(World), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  if (const std::string problem = Schedule(world, 0).run(); !problem.empty())
    fail("undisturbed: {}\n{}", problem, read_file("log"));
  const Contents undisturbed = contents_of_study();
  if (undisturbed.at("study/study.h5/finished") != std::vector<double>{1, 1})
    fail("the undisturbed study has not finished");
  std::array<int, kFaults> dealt{};
  int takeovers = 0;
  for (uint64_t number = first; number <= last; ++number) {
    std::string problem = Schedule(world, number).run();
    if (problem.empty() && contents_of_study() != undisturbed)
      problem = "the study does not end with the bits of an undisturbed one";
    if (!problem.empty()) fail("schedule {}: {}\n{}", number, problem, read_file("log"));
    std::ranges::transform(dealt, world.dealt, dealt.begin(), std::plus());
    takeovers += world.takeovers;
  }
  fmt::print("{} schedules passed, with {} leases taken from live holders\n", last - first + 1,
             takeovers);
  for (size_t fault = 0; fault < kFaults; ++fault)
    fmt::print("{:8} {}\n", dealt[fault], kFaultNames[fault]);
  return 0;
}

}  // namespace
}  // namespace simulation

int main(int argc, char** argv) {
  using namespace helmholtz;
  // In memory a file's number is never used again, and so names its version.
  std::string folder = "/dev/shm/helmholtz-XXXXXX";
  int status = 1;
  try {
    if (argc != 3) fail("usage: simulation FIRST LAST");
    if (mkdtemp(folder.data()) == nullptr) fail("cannot make a folder in /dev/shm");
    fs::current_path(folder);
    prepare_processor();
    platforms_of(Team());  // which reads the executable once, and not in every worker
    status = simulation::simulate(parse_count(argv[1]), parse_count(argv[2]));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  return status;
}
