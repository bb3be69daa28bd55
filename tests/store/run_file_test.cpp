#include "store/run_file.h"

#include "core/host.h"
#include "data/data_loader.h"
#include "formats/checksum.h"
#include "formats/readers.h"
#include "store/lease.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using RunFiles = InScratch;

std::string everything_in(const RunFile& file) {
  file.verify();
  const RunHeader header = file.header();
  const RunIdentity& identity = file.identity();
  const Checkpoint checkpoint = file.checkpoint();
  std::string all =
      fmt::format("{} {} {} {} {}{}", name_of(header.status), header.step, checkpoint.step,
                  identity.fingerprint, identity.platforms[0], bytes_of(checkpoint.state.packed()));
  for (const auto& [name, value] : describe(identity.settings)) all += value;
  all += bytes_of(file.profile().means);
  for (const Parameters which : {Parameters::best, Parameters::last})
    all += bytes_of(file.parameters(which).packed());
  for (const History::Column& column : file.history().columns)
    all += column.name + column.unit + std::string(bytes_of(column.values));
  for (const auto& [split, figures] : file.results()) {
    for (const Figure& figure : figures) all += fmt::format("{} {}", figure.key(), figure.value);
  }
  return all;
}

// Every seventh byte, unless HELMHOLTZ_EVERY_BIT asks for the whole file.
TEST_F(RunFiles, WithAFlippedBitAreRefusedOrUnharmed) {
  write_binary_table("table.csv", 40, 3);
  succeed("helmholtz train --data table.csv --hidden 2 --steps 4 --eval-every 2 --out run");
  const std::string whole = read_file("run/run.h5");
  const std::string expected = everything_in(RunFile("run.h5", whole));
  size_t refused = 0;
  for (size_t bit = 0; bit < 8 * whole.size();
       bit += environment("HELMHOLTZ_EVERY_BIT").empty() ? 57 : 1) {
    std::string bytes = whole;
    bytes[bit / 8] = char(bytes[bit / 8] ^ (1 << bit % 8));
    try {
      ASSERT_TRUE(everything_in(RunFile("run.h5", bytes)) == expected) << "bit " << bit;
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
}

TEST_F(RunFiles, OfFormatOneStillOpenAndResume) {
  fs::create_directory("run");
  fs::copy(source_file("tests/fixtures/format1.h5"), "run/run.h5");
  EXPECT_EQ(RunFile("run/run.h5").history().steps, (std::vector<uint64_t>{10'000, 20'000}));
  succeed("helmholtz settings run >run.ini && helmholtz train run.ini --steps 30000 --out run");
  EXPECT_EQ(header_of("run").step, 30'000);
}

// A stored run goes on only if its data still has the fingerprint that format 1 gave it.
TEST_F(RunFiles, OfFormatOneStillKnowTheirData) {
  write_file("real.csv", "0.5,1,-3\n2,0.25,7\n1,1,1\n4,2,0\n");
  write_file("bits.csv", "0,1,1\n1,0,1\n1,1,1\n0,0,1\n");
  EXPECT_EQ(fingerprint_of(read_examples("real.csv", {})), "4x3-f92002ae");
  EXPECT_EQ(fingerprint_of(read_examples("bits.csv", {.binary = true})), "4x3-c1d54f65");
}

TEST_F(RunFiles, ThatAreNewerOrNoRunAreRefusedAndLeftAlone) {
  fs::create_directory("newer");
  hdf5::write("newer/run.h5",
              [](const hdf5::Node& root) { root.set_integer("format_version", 99); });
  hdf5::write("other.h5", [](const hdf5::Node& /*root*/) {});
  write_file("text.h5", "words");
  expect_refusal("helmholtz report newer", "has format 99");
  expect_refusal("helmholtz train bars --out newer", "has format 99");
  EXPECT_EQ(hdf5::Node::open("newer/run.h5").integer("format_version"), 99);
  expect_refusal("helmholtz evaluate other.h5", "not written by helmholtz");
  expect_refusal("helmholtz summary text.h5", "not a run file");
}

TEST_F(RunFiles, LeasesHaveOneHolderAtATime) {
  const fs::path file = fs::absolute("run.h5");
  auto first = Lease::claim(file);
  ASSERT_NE(first, nullptr);
  EXPECT_EQ(Lease::claim(file), nullptr);
  first.reset();
  EXPECT_TRUE(fs::is_empty("."));
}

TEST_F(RunFiles, LeasesFromOtherHostsGiveWayWhenTheyLapseOrTheirJobIsRequeued) {
  const fs::path file = fs::absolute("run.h5");
  const auto leave_lease = [] {
    write_file("run.lease.3", "host elsewhere\npid 1\njob 77\nrestart \n");
  };
  leave_lease();
  EXPECT_EQ(Lease::claim(file), nullptr);
  fs::last_write_time("run.lease.3", fs::file_time_type::clock::now() - std::chrono::minutes(2));
  EXPECT_NE(Lease::claim(file), nullptr);

  leave_lease();
  setenv("SLURM_JOB_ID", "77", 1);
  EXPECT_EQ(Lease::claim(file), nullptr);
  setenv("SLURM_RESTART_COUNT", "1", 1);
  const auto lease = Lease::claim(file);
  unsetenv("SLURM_JOB_ID");
  unsetenv("SLURM_RESTART_COUNT");
  ASSERT_NE(lease, nullptr);
  fs::remove("run.lease.4");  // as one who takes over would
  EXPECT_THROW(lease->confirm(), std::runtime_error);
}

}  // namespace
}  // namespace helmholtz
