// Machines of a table's cells, against a sum over all tables and explanations in float64.
#include "experiment/resolution.h"
#include "models/family.h"
#include "models/helmholtz/completer.h"
#include "models/helmholtz/enumeration.h"
#include "models/helmholtz/free_energy.h"
#include "tests/reference/plain_machine.h"
#include "tests/support/scratch.h"

namespace helmholtz {
namespace {

using RowOfBins = std::array<int, 3>;  // -1 for a gap

// A category of three, a scale of four, and a bit. Units 6 and 7 mark gaps in the first two.
std::shared_ptr<const Coding> small_coding() {
  const Column category{.kind = ColumnKind::categorical,
                        .labels = {"a", "b", "c"},
                        .values = {1, 2, 3},
                        .weights = {1, 1, 1},
                        .bin_starts = {0, 1, 2, 3},
                        .has_gaps = true};
  const Column scale{.kind = ColumnKind::ordinal,
                     .values = {1, 2, 3, 4},
                     .weights = {1, 1, 1, 1},
                     .bin_starts = {0, 1, 2, 3, 4},
                     .has_gaps = true};
  return std::make_shared<Coding>(std::vector{category, scale, Column::of_bits()});
}

// The states and the counted units, written out without the product's trees.
std::pair<Word, Word> units_of(RowOfBins bins) {
  using Units = std::pair<Word, Word>;
  const Units category =
      std::array<Units, 4>{{{0b1000000, 0}, {0b00, 0b11}, {0b10, 0b11}, {0b01, 0b01}}}.at(bins[0] +
                                                                                          1);
  const Units scale =
      std::array<Units, 5>{
          {{0b100000, 0}, {0b000, 0b011}, {0b010, 0b011}, {0b001, 0b101}, {0b101, 0b101}}}
          .at(bins[1] + 1);
  return {category.first | scale.first << 2U | Word(bins[2] == 1) << 5U,
          category.second | scale.second << 2U | Word(bins[2] >= 0) << 5U};
}

Examples copies_of_cells(RowOfBins bins, size_t count) {
  Examples rows{.bits = BitMatrix(count, 8), .counted = BitMatrix(count, 8)};
  for (size_t r = 0; r < count; ++r) std::tie(*rows.bits[r], *rows.counted[r]) = units_of(bins);
  return rows;
}

double probability_of(const Machine& machine, RowOfBins bins) {
  for (size_t c = 0; c < 3; ++c) {
    if (bins[c] >= 0) continue;
    double sum = 0;
    for (bins[c] = 0; bins[c] < std::array{3, 4, 2}[c]; ++bins[c])
      sum += probability_of(machine, bins);
    return sum;
  }
  const auto [states, counted] = units_of(bins);
  double sum = 0;
  for (const reference::Pattern& h : reference::explanations(machine, states))
    sum += std::exp(reference::log_p(machine, h, counted));
  return sum;
}

struct CellMachines : testing::TestWithParam<const char*> {
  CellMachines() { machine.decisions = decisions; }

  State random_machine(float scale) const {
    return reference::random_machine(
        8, {4, 2}, 11, scale, kind == "none" ? Laterals::none : Laterals::all,
        kind == "backward" ? LateralOrder::backward : LateralOrder::forward, decisions);
  }

  std::string kind = GetParam();  // of its lateral weights
  std::shared_ptr<const Coding> coding = small_coding();
  std::shared_ptr<const Decisions> decisions{coding, &coding->decisions};
  State state = random_machine(1.5F);
  Machine machine = machine_in(state);
  Stream stream{1, Purpose::sampling, 0, 0};
};
INSTANTIATE_TEST_SUITE_P(Each, CellMachines, testing::Values("none", "forward", "backward"));

TEST_P(CellMachines, HaveProbabilitiesThatSumToOneAndAreThoseOfTheFantasies) {
  constexpr size_t kDraws = 100'000;
  EXPECT_NEAR(probability_of(machine, {-1, -1, -1}), 1, 1e-9);
  Sweep sweep;
  sweep.dream(machine, kDraws, stream);
  std::map<Word, double> shares;
  for (size_t r = 0; r < kDraws; ++r) shares[*sweep[0].states[r]] += 1.0 / kDraws;
  for (int all = 0; all < 24; ++all) {
    const RowOfBins bins{all % 3, all / 3 % 4, all / 12};
    const double exact = probability_of(machine, bins);
    EXPECT_NEAR(shares[units_of(bins).first], exact, 4 * std::sqrt(exact / kDraws) + 1e-5);
  }
}

TEST_P(CellMachines, ThatAreMissingAreSummedOutByEveryEstimate) {
  Enumeration enumeration(machine, true);
  Posterior posterior(machine);
  for (const RowOfBins bins :
       {RowOfBins{2, 1, 0}, {-1, 3, 1}, {1, -1, 0}, {-1, -1, 1}, {0, 2, -1}, {-1, -1, -1}}) {
    const Examples row = copies_of_cells(bins, 1);
    const double exact = std::log(probability_of(machine, bins));
    EXPECT_NEAR(enumeration.log_probability(row.rows()), exact, 1e-4);
    double sampled = 0;
    for (const float nats : without_padding(score_examples(
             machine, copies_of_cells(bins, 4), Score::log_likelihood_in_nats, 200'000, 1)))
      sampled += std::exp(nats - exact) / 4;
    EXPECT_NEAR(sampled, 1, 0.25);
    double annealed = 0;
    for (int trial = 0; trial < 50; ++trial)
      annealed += posterior.log_likelihood(row.rows(), stream).nats / 50;
    EXPECT_NEAR(annealed, exact, 0.1);
  }
}

// The second condition is the rarest pair of cells that there is.
TEST_P(CellMachines, AreImputedAndDrawnAsEnumerationHasItEvenGivenRareOnes) {
  state["generative/layer0/bias"][0][2] -= 8;
  RowOfBins rarest{-1, 0, 0};
  for (int all = 0; all < 8; ++all) {
    if (probability_of(machine, {-1, all % 4, all / 4}) < probability_of(machine, rarest))
      rarest = {-1, all % 4, all / 4};
  }
  ASSERT_LT(probability_of(machine, rarest), 0.001);
  Completer completer(machine);
  for (const RowOfBins given : {RowOfBins{-1, -1, 1}, rarest}) {
    const Examples row = copies_of_cells(given, 1);
    std::vector<double> imputed(3);
    std::vector<double> drawn(3);
    for (int trial = 0; trial < 40; ++trial) {
      const auto chances = completer.chances(row.rows(), std::array<size_t, 1>{0}, stream);
      for (size_t bin = 0; bin < 3; ++bin) imputed[bin] += chances[0][bin] / 40;
      const BitMatrix states = completer.draw(row.rows(), 250, stream);
      for (size_t r = 0; r < states.rows(); ++r) {
        drawn[coding->decisions.leaf_in(0, states[r])] += 1e-4;
        ASSERT_EQ(coding->decisions.leaf_in(2, states[r]), given[2]);
      }
    }
    for (int bin = 0; bin < 3; ++bin) {
      const double exact =
          probability_of(machine, {bin, given[1], given[2]}) / probability_of(machine, given);
      EXPECT_NEAR(imputed[bin], exact, 0.02);
      EXPECT_NEAR(drawn[bin], exact, 0.02);
    }
  }
}

// With many samples, reweighted wake-sleep follows the gradient of the known cells' likelihood.
TEST_P(CellMachines, TrainOnTheLikelihoodOfTheKnownOnes) {
  const RowOfBins row = kind == "backward" ? RowOfBins{1, -1, 1} : RowOfBins{-1, 2, 1};
  constexpr size_t kSteps = 60;
  const Settings settings = resolve({{"data", "table"},
                                     {"hidden", "4-2"},
                                     {"optimizer", "sgd"},
                                     {"rate", "1e-2"},
                                     {"decay", "none"},
                                     {"steps", "1e6"},
                                     {"batch", "10"},
                                     {"samples", "2000"},
                                     {"smoothing", "0"},
                                     {"lateral", kind == "none" ? "none" : "all"}})
                                .settings;
  Dataset data{.settings = settings.data, .width = 8, .shards = {copies_of_cells(row, 10)}};
  data.profile.coding = coding;
  const State start = random_machine(0.5F);
  const auto trainer = settings.family->make_trainer(settings, data);
  std::vector<double> mean(start.values().size());
  for (size_t step = 0; step < kSteps; ++step) {
    trainer->advance(state = start, 0, step, 1);
    for (size_t i = 0; i < mean.size(); ++i)
      mean[i] += (state.values()[i] - start.values()[i]) / 1e-2 / kSteps;
  }
  for (const Array& array : start.arrays()) {
    for (size_t i = 0; i < array.rows() * array.cols() && array.name.starts_with("generative");
         ++i) {
      const size_t at =
          array.offset + i / array.cols() * row_stride(array.cols()) + i % array.cols();
      const auto moved_by = [&](float change) {
        (state = start).values()[at] += change;
        return std::log(probability_of(machine, row));
      };
      EXPECT_NEAR(mean[at], (moved_by(0.01F) - moved_by(-0.01F)) / 0.02, 0.01)
          << array.name << ' ' << i;
    }
  }
}

}  // namespace
}  // namespace helmholtz
