#include <nlohmann/json.hpp>

#include "analysis/codec/container.h"
#include "math/processor.h"
#include "tests/reference/plain_machine.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using Compression = InScratch;

BitMatrix random_rows(size_t rows, size_t width, double density, Stream& stream) {
  BitMatrix bits(rows, width);
  for (size_t i = 0; i < rows * width; ++i)
    set_bit(bits[i / width], i % width, stream.uniform() < density);
  return bits;
}

TEST_F(Compression, RestoresAnyRowsUnderAnyModelOnAnyInstructionSet) {
  const std::vector<std::string> sets = instruction_sets();
  Stream stream(1, Purpose::test_data, 0, 0);
  for (size_t trial = 0; trial < 300; ++trial) {
    const size_t width = trial == 6 ? 2100 : 1 + stream.below(200);
    std::vector<size_t> hidden(1 + stream.below(4));
    for (size_t& units : hidden) units = 1 + stream.below(90);
    const State state = reference::random_machine(
        width, hidden, trial, std::array{0.0F, 0.3F, 3.0F, 1e3F, 1e30F}[trial % 5],
        Laterals(trial % 3), trial % 11 < 5 ? LateralOrder::backward : LateralOrder::forward);
    const BitMatrix rows = random_rows(trial % 7 == 0 ? 1 : 1 + stream.below(50), width,
                                       std::array{0.0, 1.0, 0.1, 0.5}[trial % 4], stream);
    use_instruction_set(sets[trial % sets.size()]);
    const std::vector<uint32_t> message = BitsBackCoder(machine_in(state)).encode({rows});
    for (const std::string& set : sets) {
      use_instruction_set(set);
      ASSERT_EQ(
          without_padding(to_floats(BitsBackCoder(machine_in(state)).decode(message, rows.rows()))),
          without_padding(to_floats(rows)));
    }
  }
  use_instruction_set(sets[0]);
}

double bits_for_each(const State& state, Word row) {
  BitMatrix rows(40'000, machine_in(state).width(0));
  for (size_t r = 0; r < rows.rows(); ++r) *rows[r] = row;
  return 32 * double(BitsBackCoder(machine_in(state)).encode({rows}).size()) / 40'000;
}

TEST_F(Compression, CodesThePapersVectorAtThreeBitsAndAnyAtItsFreeEnergy) {
  EXPECT_NEAR(bits_for_each(reference::figure_four(), 0b01), 3, 0.02);
  for (const Laterals laterals : {Laterals::none, Laterals::data, Laterals::all}) {
    const State state = reference::random_machine(4, {3, 2}, 1, 1, laterals);
    EXPECT_NEAR(bits_for_each(state, 0b0110),
                reference::free_energy(machine_in(state), 0b0110) / std::log(2), 0.08);
  }
}

TEST_F(Compression, KnowsTheLogisticFunction) {
  for (int step = -1000; step <= 1000; ++step) {
    EXPECT_NEAR(chance_of(step * 64), kCertain / (1 + std::exp(-step / 64.0)), 1);
  }
}

TEST_F(Compression, WritesBarsWithinOnePercentOfTheFreeEnergy) {
  succeed(
      "helmholtz train bars --steps 3e5 --out run && helmholtz sample run --count 40000 --out "
      "images.npy");
  const auto printed = json_of("helmholtz compress run --data images.npy --out images.hmbb");
  const double free_energy =
      json_of("helmholtz evaluate run --data images.npy --samples 5")["free_energy_bits"];
  EXPECT_NEAR(8 * double(fs::file_size("images.hmbb")) / 40'000, free_energy, 0.01 * free_energy);
  EXPECT_LT(printed["achieved_bits"], printed["without_bits_back_bits"]);
  EXPECT_LT(printed["without_bits_back_bits"], printed["gzip_bits"]);
  succeed("helmholtz decompress run --in images.hmbb --out back.npy && cmp images.npy back.npy");
}

TEST_F(Compression, ReadsFormatOneAndRefusesItDamaged) {
  fs::copy(source_file("tests/fixtures"), ".");
  succeed(
      "helmholtz decompress format1.h5 --in format1.hmbb --out back.csv && cmp back.csv "
      "format1.csv");
  const std::string whole = read_file("format1.hmbb");
  const State state = RunFile("format1.h5").parameters(Parameters::best);
  BitsBackCoder coder(machine_in(state));
  for (size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    std::string bytes = whole;
    bytes[bit / 8] = char(bytes[bit / 8] ^ (1 << bit % 8));
    for (const std::string& damaged : {bytes, whole.substr(0, bit / 8)}) {
      write_file("bad", damaged);
      ASSERT_THROW(ContainerReader("bad", coder, *Coding::of_bits(coder.width())).next_block(),
                   InputError)
          << bit;
    }
  }
  expect_refusal("helmholtz decompress format1.h5 --in bad --out no.csv", "truncated");
  succeed("helmholtz train bars --bars-size 4 --hidden 10-2 --steps 10 --out other");
  expect_refusal("helmholtz decompress other --in format1.hmbb --out no.csv", "another model");
  EXPECT_FALSE(fs::exists("no.csv"));
  fs::create_symlink("format1.csv", "alias");
  expect_refusal("helmholtz compress format1.h5 --data format1.csv --out alias", "its own input");
  expect_refusal("helmholtz compress format1.h5 --data format1.csv --out format1.h5",
                 "its own input");
}

}  // namespace
}  // namespace helmholtz
