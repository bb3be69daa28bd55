// Lateral weights, against enumeration and sums taken one unit at a time.
#include "models/helmholtz/laterals.h"

#include <nlohmann/json.hpp>

#include "formats/hdf5.h"
#include "math/processor.h"
#include "models/helmholtz/enumeration.h"
#include "models/helmholtz/layer_gradient.h"
#include "models/helmholtz/sweep.h"
#include "tests/reference/plain_machine.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

void expect_probabilities_of_samples(LateralOrder order) {
  constexpr size_t kDraws = 200'000;
  const State state = reference::random_machine(5, {7, 2}, 3, 1, Laterals::all, order);
  const Machine machine = machine_in(state);
  Sweep sweep;
  Stream stream(1, Purpose::sampling, 0, 0);
  sweep.dream(machine, kDraws, stream);
  std::vector<double> shares(32);
  for (size_t r = 0; r < kDraws; ++r) shares[*sweep[0].states[r]] += 1.0 / kDraws;
  Enumeration enumeration(machine);
  double total = 0;
  for (Word data = 0; data < 32; ++data) {
    const double exact = enumeration.log_probability({{&data, 1, 5, 1}});
    EXPECT_NEAR(exact, reference::log_likelihood(machine, data), 1e-4);
    EXPECT_NEAR(shares[data], std::exp(exact), 4 * std::sqrt(std::exp(exact) / kDraws));
    total += std::exp(exact);
  }
  EXPECT_NEAR(total, 1, 1e-5);
}

TEST(Lateral, ProbabilitiesSumToOneAndAreThoseOfTheSamples) {
  expect_probabilities_of_samples(LateralOrder::forward);
  expect_probabilities_of_samples(LateralOrder::backward);
}

using LateralKernels = OnEachInstructionSet;
INSTANTIATE_TEST_SUITE_P(Each, LateralKernels, testing::ValuesIn(instruction_sets()));

// With logits of zero, a step of rate 2 adds 1 to a weight if both its units are on, and takes 1
// off if only its source is.
void expect_connections_to_later_units(Direction direction) {
  Stream stream(1, Purpose::test_data, 0, 0);
  for (const size_t width : {1, 33, 300, 2048, 2100}) {
    const size_t group = width > 2048 ? 256 : width;
    BitMatrix rows(40, width);
    for (size_t i = 0; i < rows.rows() * width; ++i)
      set_bit(rows[i / width], i % width, stream.uniform() < 0.4);
    LayerGradient layer(0, width);
    layer.add({.rows = rows.rows()}, Matrix(rows.rows(), width), rows,
              std::vector(rows.rows(), 1.0F));
    LayerGradient gradient(width, width);
    gradient.add_laterally(rows, layer);
    Matrix lateral(width, group);
    LayerScratch scratch;
    gradient.apply_laterally(lateral, direction, {.rate = 2}, 0, scratch);
    Matrix sums;
    lateral_sums(lateral, direction, rows, scratch.product, sums);
    for (size_t to = width - 1; to < width; to -= 13) {
      double sum = 0;
      for (size_t from = to / group * group; from < std::min(width, (to / group + 1) * group);
           ++from) {
        int weight = 0;
        for (size_t r = 0;
             r < rows.rows() && (direction == Direction::forward ? from < to : from > to); ++r)
          weight += int(get_bit(rows[r], from)) * (get_bit(rows[r], to) ? 1 : -1);
        ASSERT_NEAR(lateral[from][to % group], weight, 1e-3) << width << ' ' << from << ' ' << to;
        sum += get_bit(rows[7], from) ? weight : 0;
      }
      ASSERT_NEAR(sums[7][to], sum, 0.05) << width << ' ' << to;
    }
  }
}

TEST_P(LateralKernels, ConnectEachUnitToTheLaterOnesOfItsGroupAtAnyWidth) {
  expect_connections_to_later_units(Direction::forward);
  expect_connections_to_later_units(Direction::backward);
}

using LateralRuns = InScratch;

// Each bit repeats the one before it nine times in ten, which costs 0.325 nats.
TEST_F(LateralRuns, LearnAChainOfBitsAndServeEveryCommand) {
  Stream stream(1, Purpose::test_data, 0, 0);
  std::string text;
  for (size_t r = 0; r < 4000; ++r) {
    bool bit = stream.below(2) == 0;
    for (size_t c = 0; c < 40; ++c, bit = bit != (stream.below(10) == 0))
      text += fmt::format("{}{}", int(bit), c < 39 ? ',' : '\n');
  }
  write_file("chain.csv", text);
  const std::string train =
      " train --data chain.csv --lateral data --hidden 4 --steps 2000 --shards 2 --out ";
  succeed("helmholtz" + train + "run --jobs 1; " + on_ranks(2) + train + "ranks");
  expect_same_runs("run", "ranks");
  const nlohmann::json figures = json_of("helmholtz evaluate run --data chain.csv --samples 1000");
  EXPECT_NEAR(figures["exact_log_likelihood_nats"], -(std::log(2) + 39 * 0.3251), 0.2);
  EXPECT_NEAR(figures["log_likelihood_nats"], figures["exact_log_likelihood_nats"], 0.01);
  succeed(
      "helmholtz compress run --data chain.csv --out chain.hmbb && helmholtz decompress run --in "
      "chain.hmbb --out back.csv"
      " && helmholtz recognize run --data chain.csv --output cleaned --out cleaned.npy && "
      "helmholtz report run");
  EXPECT_EQ(rows_in("back.csv"), rows_in("chain.csv"));
  EXPECT_LT(fs::file_size("chain.hmbb"), 4000 * 20 / 8);
  EXPECT_THAT(read_file("run/report.html"), testing::HasSubstr("alt=\"laterals\""));

  // An even seed goes backward, and a run that starts from it does so whatever its own seed.
  succeed("helmholtz" + train +
          "even --jobs 1 --lateral-order alternate --seed 2 && helmholtz train --from even --seed "
          "3 --steps 10 --out child");
  for (const std::string run : {"even", "child"}) {
    const auto weights =
        hdf5::Node::open(run + "/run.h5")["generative/layer0/lateral"].values<float>();
    EXPECT_GT(weights[11 * 40 + 10], 3) << run;
    EXPECT_EQ(weights[10 * 40 + 11], 0) << run;
  }
  EXPECT_NEAR(json_of("helmholtz evaluate even --data chain.csv")["exact_log_likelihood_nats"],
              figures["exact_log_likelihood_nats"], 0.1);
  expect_refusal("helmholtz train --from even --lateral-order forward --out turned",
                 "lateral-order");
}

}  // namespace
}  // namespace helmholtz
