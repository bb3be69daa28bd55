// Annealing, sampling and the likelihood's gradient, against quadrature in the plane.
#include <list>

#include "models/energy/likelihood.h"
#include "models/energy/maximum_likelihood.h"
#include "tests/reference/quadrature.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using reference::log_integral;
using Chain = InScratch;

struct PlaneUnit {
  std::vector<float> weights;
  float alpha;
  float beta = 0;
};

struct PlaneModel {
  PlaneModel(std::string name, float epsilon, Nonlinearity kind,
             const std::vector<PlaneUnit>& units)
      : name(std::move(name)), hierarchy{{}, epsilon} {
    add_layer(kind, units);
  }

  void add_layer(Nonlinearity kind, const std::vector<PlaneUnit>& units) {
    Matrix& weights = arrays.emplace_back(units[0].weights.size(), units.size());
    Matrix& alpha = arrays.emplace_back(1, units.size());
    Matrix& beta = arrays.emplace_back(1, units.size());
    for (size_t i = 0; i < units.size(); ++i) {
      for (size_t j = 0; j < weights.rows(); ++j) weights[j][i] = units[i].weights[j];
      alpha[0][i] = units[i].alpha;
      beta[0][i] = units[i].beta;
    }
    hierarchy.layers.push_back({kind, weights, alpha[0], beta[0]});
  }

  std::string name;
  Hierarchy hierarchy;
  std::list<Matrix> arrays;  // weights, alpha and beta of each layer
};

constexpr Nonlinearity kStudent = Nonlinearity::student_t;
constexpr Nonlinearity kAsinh = Nonlinearity::asinh;

// Narrow wells at x = -distance and x = distance, of which the second is wider.
PlaneModel two_wells(float distance, float depth) {
  return {fmt::format("wells {} apart", 2 * distance),
          0.001F,
          kStudent,
          {{{3, 0}, depth, 3 * distance}, {{1.5, 0}, depth, -1.5F * distance}, {{0.3, 1}, 2}}};
}

PlaneModel two_random_layers(uint64_t seed) {
  Stream stream(seed, Purpose::test_data, 0, 0);
  const auto units = [&](size_t count, size_t inputs) {
    std::vector<PlaneUnit> made(count);
    for (PlaneUnit& unit : made) {
      for (size_t j = 0; j < inputs; ++j) unit.weights.push_back(float(4 * stream.uniform() - 2));
      unit.alpha = float(0.3 + stream.uniform());
      unit.beta = float(6 * stream.uniform() - 3);
    }
    return made;
  };
  PlaneModel model(fmt::format("random {}", seed), 0.05F, kStudent, units(5, 2));
  model.add_layer(kAsinh, units(3, 5));
  return model;
}

std::vector<PlaneModel> plane_models() {
  std::vector<PlaneModel> models;
  models.push_back({"Gaussian", 2, kStudent, {{{1, 0}, 0}}});
  models.push_back({"Cauchy", 0, kStudent, {{{1, 0}, 1}, {{0, 1}, 1}}});
  models.push_back({"skewed Student", 0, kStudent, {{{3, 1}, 1.5}, {{-1, 0.5}, 2.5}}});
  models.push_back({"three Cauchy", 0, kStudent, {{{1, 0}, 1}, {{0, 1}, 1}, {{1, 1}, 1, 4}}});
  models.push_back({"asinh, pushed aside", 0.01F, kAsinh, {{{1, 0.5}, 20}, {{-1, 2}, 8, 1}}});
  models.push_back(
      {"asinh, two modes", 0.02F, kAsinh, {{{1, 1}, 12, 6}, {{-1, 1}, 12, 6}, {{0, -1}, 11, 2}}});
  for (const auto& [distance, depth] : {std::pair{2.0F, 2.0F}, {6.0F, 3.0F}, {15.0F, 5.0F}})
    models.push_back(two_wells(distance, depth));
  for (const uint64_t seed : {1, 2, 3, 4}) models.push_back(two_random_layers(seed));
  return models;
}

Matrix normal_points(size_t rows) {
  Matrix points(rows, 2);
  Stream(2, Purpose::test_data, 0, 0).fill_normal(points);
  return points;
}

// The rows that the backward chains start from are nothing like these models.
Figures anneal_in_plane(const Hierarchy& hierarchy, size_t temperatures) {
  const Examples rows{.values = normal_points(100)};
  const Profile profile{.whitening = {Matrix(1, 1), Matrix(1, 2)}};
  return evaluate_now(
      plan_energy_evaluation(hierarchy, profile, 0, rows, {100, 256, false, temperatures}));
}

// Whether it converged.
bool expect_truth_or_failure(const Figures& figures, double truth, const std::string& name) {
  const bool converged = value_of(figures, "converged") == 1;
  EXPECT_EQ(std::isnan(value_of(figures, "log_likelihood")), !converged) << name;
  if (!converged) return false;
  constexpr double kQuadratureError = 2e-3;
  EXPECT_LT(value_of(figures, "log_partition_low"), truth + kQuadratureError) << name;
  EXPECT_GT(value_of(figures, "log_partition_high"), truth - kQuadratureError) << name;
  return true;
}

TEST_F(Chain, IntervalsHoldTheTruthOrSayThatTheyFailed) {
  for (const PlaneModel& model : plane_models()) {
    const double truth = log_integral(model.hierarchy, 2500);
    expect_truth_or_failure(anneal_in_plane(model.hierarchy, 10), truth, model.name + ", in haste");
    EXPECT_TRUE(expect_truth_or_failure(anneal_in_plane(model.hierarchy, 2000), truth, model.name))
        << model.name;
  }
}

// Score matching leaves this model a deep mode far from the data.
TEST_F(Chain, FindsTheModeThatLiesFarFromCauchyData) {
  copy_fault_inputs();
  for (const std::string objective : {"score-matching", "likelihood"}) {
    succeed(
        fmt::format("helmholtz train --model energy --data cauchy-2.csv --nonlinearity asinh "
                    "--hidden 6 --objective {0} --out {0}",
                    objective));
    const TrainedModel model = open_trained(objective, Parameters::best);
    DataLoader loader;
    const Examples& rows = own_dataset(model, loader).valid;
    EXPECT_TRUE(expect_truth_or_failure(
        evaluate_now(model.fitted().plan_evaluation(rows, {rows.count(), 256})),
        log_integral(hierarchy_in(model.parameters, model.settings()), 2000), objective));
  }
}

TEST_F(Chain, SamplesFallInEachPartOfThePlaneByItsMass) {
  constexpr size_t kBlocks = 16;
  for (const PlaneModel& model : plane_models()) {
    const auto inside = [](double x, double y) { return x > 0.5 && y < 1; };
    double share = 0;
    for (size_t block = 0; block < kBlocks; ++block) {
      Stream stream(1, Purpose::sampling, 0, block);
      const Matrix draws = draw_from_model(model.hierarchy, kSampleBlockRows, stream);
      for (size_t r = 0; r < draws.rows(); ++r)
        share += double(inside(draws[r][0], draws[r][1])) / (kBlocks * kSampleBlockRows);
    }
    EXPECT_NEAR(
        share,
        std::exp(log_integral(model.hierarchy, 1500, inside) - log_integral(model.hierarchy, 1500)),
        0.035)
        << model.name;
  }
}

double plane_log_likelihood(const Hierarchy& hierarchy, const Matrix& rows) {
  double energy = 0;
  for (size_t r = 0; r < rows.rows(); ++r)
    energy += reference::plain_energy(hierarchy, rows[r][0], rows[r][1]);
  return -energy / double(rows.rows()) - log_integral(hierarchy, 300);
}

TEST_F(Chain, GiveTheSlopesOfTheLikelihoodOnAverage) {
  constexpr size_t kRows = 256;
  constexpr size_t kSteps = 3000;
  PlaneModel model = two_random_layers(1);
  const Matrix rows = normal_points(kRows);
  State state(chain_arrays(kRows, 2), 0);
  MaximumLikelihood likelihood;
  MaximumLikelihood::start_chains(model.hierarchy, rows, state);
  // The first number of each array, and epsilon. Alpha and epsilon count as logarithms.
  std::vector<float*> parameters;
  for (Matrix& array : model.arrays) parameters.push_back(array[0]);
  parameters.push_back(&model.hierarchy.epsilon);
  std::vector<double> means(parameters.size());
  for (size_t step = 0; step < 100 + kSteps; ++step) {
    Stream stream(1, Purpose::training, 0, step);
    likelihood.find_gradients(model.hierarchy, rows, state, stream);
    if (step < 100) continue;
    for (size_t l = 0; l < 2; ++l) {
      const auto& [weights, alpha, beta] = likelihood.gradients(l);
      means[3 * l] += *weights[0] / kSteps;
      means[3 * l + 1] += *alpha[0] / *parameters[3 * l + 1] / kSteps;
      means[3 * l + 2] += *beta[0] / kSteps;
    }
    means.back() += likelihood.epsilon_gradient() / model.hierarchy.epsilon / kSteps;
  }
  for (size_t p = 0; p < parameters.size(); ++p) {
    constexpr float kNudge = 1e-3F;
    const float value = *parameters[p];
    const auto at = [&](float nudged) {
      *parameters[p] = nudged;
      return plane_log_likelihood(model.hierarchy, rows);
    };
    const double slope = (at(value + kNudge) - at(value - kNudge)) / (2 * kNudge);
    *parameters[p] = value;
    EXPECT_NEAR(means[p], slope, 0.01 + 0.01 * std::abs(slope)) << p;
  }
}

}  // namespace
}  // namespace helmholtz
