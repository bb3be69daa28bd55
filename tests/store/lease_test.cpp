// Leases and partial files, between real processes.
#include "store/lease.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>

#include "core/clock.h"
#include "core/host.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using Leases = InScratch;
using PartialFiles = InScratch;

std::vector<fs::path> partial_files_in(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code vanished;
  for (fs::recursive_directory_iterator entry(folder, vanished), end; !vanished && entry != end;
       entry.increment(vanished)) {
    if (entry->path().extension() == ".partial") found.push_back(entry->path());
  }
  return found;
}

pid_t in_child(const std::function<void()>& body) {
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    body();
  } catch (const std::exception&) {
    std::_Exit(1);
  }
  std::_Exit(0);
}

int status_of_child(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

// In every second round they race to take over from a holder that has died.
TEST_F(Leases, GoToExactlyOneOfTwoProcessesThatRace) {
  struct Shared {
    std::atomic<int> ready, decided, winners;
  };
  auto* shared = static_cast<Shared*>(
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const auto meet = [](std::atomic<int>& count) {
    for (++count; count < 2;) std::this_thread::yield();
  };
  const auto race = [&] {
    meet(shared->ready);
    const auto lease = Lease::claim("./run.h5");
    if (lease) ++shared->winners;
    meet(shared->decided);
  };
  int rounds_won = 0;
  for (int round = 0; round < 200; ++round) {
    if (round % 2 == 1) {
      ASSERT_EQ(status_of_child(in_child([] { std::_Exit(Lease::claim("./run.h5") ? 0 : 1); })), 0);
    }
    new (shared) Shared{};
    for (const pid_t child : {in_child(race), in_child(race)}) ASSERT_EQ(status_of_child(child), 0);
    ASSERT_LE(shared->winners, 1) << "round " << round;
    rounds_won += shared->winners;
  }
  EXPECT_EQ(rounds_won, 200);
  EXPECT_TRUE(fs::is_empty("."));
  munmap(shared, sizeof(Shared));
}

TEST_F(Leases, LetNoProcessOverwriteWhatAnotherHasAdded) {
  write_file("count", "0");
  const auto add = [] {
    for (int turn = 0; turn < 50; ++turn) {
      const auto lease = Lease::wait_for("./count", never_stop);
      replace_file_with("count", std::to_string(std::stoi(read_file("count")) + 1));
    }
  };
  for (const pid_t child : {in_child(add), in_child(add), in_child(add)})
    EXPECT_EQ(status_of_child(child), 0);
  EXPECT_EQ(read_file("count"), "150");
}

// It reads from a pipe that stays open, and so is caught in the middle of writing.
class Compressing : public Process {
 public:
  explicit Compressing(const std::string& out)
      : Process(fmt::format("mkfifo {0}.csv; exec env --default-signal=INT helmholtz compress run "
                            "--data {0}.csv --out {0} 3<>{0}.csv",
                            out)) {
    const auto is_ours = [&](const fs::path& file) {
      return file.filename().string().starts_with("." + out);
    };
    EXPECT_TRUE(eventually([&] { return std::ranges::any_of(partial_files_in("."), is_ours); }));
  }
};

TEST_F(PartialFiles, GoAtOnceWhenTheirCommandIsInterrupted) {
  succeed("helmholtz train bars --steps 10 --out run");
  for (const int signal : {SIGTERM, SIGINT}) {
    Compressing process(fmt::format("packed{}", signal));
    process.signal(signal);
    EXPECT_EQ(process.wait().status, 128 + signal);
    EXPECT_THAT(partial_files_in("."), testing::IsEmpty());
  }
}

TEST_F(PartialFiles, OfAKilledCommandGoWithTheNextThatWritesThereButNotThoseOfALiveOne) {
  succeed("helmholtz train bars --steps 10 --out run");
  const Compressing alive("alive");
  Compressing killed("killed");
  killed.kill_all();
  killed.wait();
  succeed(
      "touch .far.elsewhere.1.partial; touch -d '8 days ago' .old.elsewhere.1.partial "
      ".users.partial");
  succeed("helmholtz sample run --count 1 --out sample.csv");
  EXPECT_THAT(partial_files_in("."),
              testing::UnorderedElementsAre(
                  "./.far.elsewhere.1.partial", "./.users.partial",
                  testing::Property(&fs::path::native, testing::StartsWith("./.alive."))));
}

TEST_F(PartialFiles, OfASnapshotGoWhenTheKilledRunResumes) {
  const std::string train =
      "helmholtz train bars --hidden 2000 --steps 1e9 --snapshot-every 1 --out run";
  const auto is_snapshot = [](const fs::path& file) {
    return file.filename().string().starts_with(".step-");
  };
  Process process("exec " + train);
  ASSERT_TRUE(eventually([&] {
    process.signal(SIGCONT);
    sleep_for(0.003);
    process.signal(SIGSTOP);
    sleep_for(0.05);
    return std::ranges::any_of(partial_files_in("run"), is_snapshot);
  }));
  process.kill_all();
  process.wait();
  EXPECT_EQ(shell(train + " --max-time 1ms").status, 75);
  EXPECT_THAT(partial_files_in("run"), testing::IsEmpty());
}

}  // namespace
}  // namespace helmholtz
