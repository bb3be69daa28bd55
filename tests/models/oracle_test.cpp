// The energy hierarchy against values from automatic differentiation.
#include <nlohmann/json.hpp>
#include <numeric>

#include "math/dense.h"
#include "math/processor.h"
#include "models/energy/score_matching.h"
#include "tests/reference/plain_hierarchy.h"
#include "tests/support/scratch.h"

namespace helmholtz {
namespace {

using namespace reference;
using Json = nlohmann::json;
using Reals = std::vector<double>;

Json oracle_cases() {
  return Json::parse(read_file(source_file("tests/reference/oracle.json")))["cases"];
}

// Compares every value in `found`, at any depth.
void expect_close(const Json& found, const Json& expected, double tolerance) {
  const Json flat = found.flatten();
  for (const auto& [place, value] : flat.items()) {
    const double wanted = expected.at(Json::json_pointer(place));
    EXPECT_NEAR(value.get<double>(), wanted, tolerance * std::max(1.0, std::abs(wanted)))
        << expected.value("name", "") << place;
  }
}

Numbers numbers(const Json& list) {
  const Reals values = list;
  return {values.begin(), values.end()};
}

Reals reals(const Numbers& values, double factor = 1) {
  Reals result(values.size());
  std::ranges::transform(values, result.begin(),
                         [&](Number value) { return factor * value.real(); });
  return result;
}

class PlainCase {
 public:
  explicit PlainCase(const Json& given) : first_(given["objective"] == "greedy" ? 2 : 0) {
    model_.epsilon = given["eps"].get<double>();
    for (const Json& layer : given["layers"]) {
      model_.layers.push_back(
          {layer["kind"] == "student_t", {}, numbers(layer["alpha"]), numbers(layer["beta"])});
      for (const Json& row : layer["W"]) model_.layers.back().weights.push_back(numbers(row));
    }
    for (const Json& row : given["x0"]) points_.push_back(numbers(row));
    for (size_t l = 0; l < first_; ++l) propagate(l);
    add_locals();
    add_loss(found, [&](size_t r) {
      return first_ > 0 ? examine(top_, points_[r]).laplacian
                        : examine(energy_, points_[r]).laplacian;
    });
    if (first_ == 0) add_fisher();
    if (given.contains("sliced")) add_sliced(given["sliced"]["probes"]);
  }

  Json found;

 private:
  void propagate(size_t layer) {
    Json& out = found["propagated"][layer];
    for (Numbers& point : points_) {
      const Jets above = model_.layers[layer](constants(point));
      std::ranges::transform(above, point.begin(), &Jet::value);
      const Local local =
          examine([&](const Jets& x) { return model_.carried(x, layer + 1); }, point);
      out["x"].push_back(reals(point));
      out["energy"].push_back(local.value.real());
      out["h"].push_back(reals(local.gradient));
    }
  }

  static Jets constants(const Numbers& point) {
    Jets x(point.size());
    for (size_t i = 0; i < x.size(); ++i) x[i].value = point[i];
    return x;
  }

  void add_locals() {
    double full = 0;
    for (const Numbers& point : points_) {
      const Local local = examine(energy_, point);
      found["energy"].push_back(local.value.real());
      found["grad_energy"].push_back(reals(local.gradient));
      found["score"].push_back(reals(local.gradient, -1));
      found["laplacian"].push_back(local.laplacian.real());
      if (first_ > 0) found["laplacian_top"].push_back(examine(top_, point).laplacian.real());
      full += (local.half_square - local.laplacian).real() / double(points_.size());
    }
    if (first_ > 0) found["loss_full"] = full;
  }

  Json for_each_parameter(const std::function<double(Number&)>& value) {
    const auto each = [&](Numbers& list) {
      Reals values(list.size());
      std::ranges::transform(list, values.begin(), value);
      return values;
    };
    Json layers;
    for (PlainLayer& layer : std::span(model_.layers).subspan(first_)) {
      layers.push_back({{"alpha", each(layer.alpha)}, {"beta", each(layer.beta)}});
      for (Numbers& row : layer.weights) layers.back()["W"].push_back(each(row));
    }
    return layers;
  }

  void add_loss(Json& out, const std::function<Number(size_t)>& laplacian) {
    const auto loss = [&] {
      Number sum = 0;
      for (size_t r = 0; r < points_.size(); ++r)
        sum += examine(energy_, points_[r]).half_square - laplacian(r);
      return sum / double(points_.size());
    };
    out["loss"] = loss().real();
    out["grads"] = for_each_parameter([&](Number& parameter) { return slope_of(loss, parameter); });
    if (first_ == 0) out["grad_eps"] = slope_of(loss, model_.epsilon);
  }

  void add_fisher() {
    found["fisher_diag"] = for_each_parameter([&](Number& parameter) {
      double sum = 0;
      for (const Numbers& point : points_)
        sum += std::pow(slope_of([&] { return energy_(constants(point)).value; }, parameter), 2);
      return sum / double(points_.size());
    });
  }

  // The first layer's curvature and epsilon's stay exact. The rest is the curvature along each
  // probe of the energy with the first layer made straight.
  void add_sliced(const std::vector<std::vector<Reals>>& probes) {
    const auto laplacian = [&](size_t r) {
      const auto curve = [&](const Reals& direction) {
        return along(
                   [&](const Jets& x) {
                     Jets first = model_.layers[0](x);
                     for (Jet& unit : first) unit.curve = 0;
                     return model_.outputs(first, 1);
                   },
                   points_[r], direction)
            .curve;
      };
      Number sum = examine(energy_, points_[r]).laplacian;
      for (const Reals& axis : {Reals{1, 0, 0}, Reals{0, 1, 0}, Reals{0, 0, 1}}) sum -= curve(axis);
      for (const Reals& probe : probes[r]) sum += curve(probe) / double(probes[r].size());
      return sum;
    };
    for (size_t r = 0; r < points_.size(); ++r)
      found["sliced"]["laplacian"].push_back(laplacian(r).real());
    add_loss(found["sliced"], laplacian);
  }

  size_t first_;
  PlainHierarchy model_;
  std::vector<Numbers> points_;
  Field top_ = [this](const Jets& x) { return model_.outputs(x, first_); };
  Field energy_ = [this](const Jets& x) { return model_.carried(x, first_) + top_(x); };
};

TEST(Oracle, IsMatchedInEveryValueByThePlainHierarchy) {
  for (const Json& given : oracle_cases()) {
    const PlainCase plain(given);
    expect_close(plain.found, given, 1e-10);
    Json outputs = given;
    for (const char* input : {"name", "objective", "eps", "x0", "layers"}) outputs.erase(input);
    if (outputs.contains("sliced")) outputs["sliced"].erase("probes");
    EXPECT_EQ(plain.found.flatten().size(), outputs.flatten().size());
  }
}

Matrix matrix_of(const Json& rows) {
  Matrix matrix;
  for (const Json& row : rows) matrix.append(row.get<std::vector<float>>());
  return matrix;
}

Json matrix_as_json(ConstView matrix, double factor = 1) {
  Json rows;
  for (size_t r = 0; r < matrix.rows; ++r) {
    for (size_t c = 0; c < matrix.cols; ++c) rows[r][c] = factor * matrix[r][c];
  }
  return rows;
}

struct FastCase {
  explicit FastCase(const Json& given) : points(matrix_of(given["x0"])) {
    arrays.reserve(3 * given["layers"].size());
    hierarchy.epsilon = given["eps"];
    for (const Json& layer : given["layers"]) {
      hierarchy.layers.push_back(
          {layer["kind"] == "student_t" ? Nonlinearity::student_t : Nonlinearity::asinh,
           arrays.emplace_back(transpose(matrix_of(layer["W"]))),
           arrays.emplace_back(matrix_of(Json::array({layer["alpha"]})))[0],
           arrays.emplace_back(matrix_of(Json::array({layer["beta"]})))[0]});
    }
    loss.keeps_top_output = true;
  }

  // The product's alpha is a logarithm, so its entries carry `power` factors of alpha.
  Json layer_json(const ScoreMatching::Gradients& values, size_t layer, double sign,
                  int power) const {
    Json out{{"W", matrix_as_json(transpose(values.weights), sign)},
             {"beta", matrix_as_json(values.beta, sign)[0]}};
    for (size_t c = 0; c < values.alpha.cols(); ++c)
      out["alpha"][c] =
          sign * values.alpha[0][c] / std::pow(hierarchy.layers[layer].alpha[c], power);
    return out;
  }

  Json loss_and_gradients(const EnergyBatch& batch) {
    const Reals losses = loss.losses(hierarchy, batch);
    Json out{{"loss", std::reduce(losses.begin(), losses.end()) / double(losses.size())}};
    loss.find_gradients(hierarchy, batch);
    for (size_t l = 0; l < hierarchy.layers.size(); ++l)
      out["grads"].push_back(layer_json(loss.gradients(l), l, -1, 1));
    if (batch.carried.rows == 0) out["grad_eps"] = -loss.epsilon_gradient(batch.points);
    return out;
  }

  Matrix points;
  std::vector<Matrix> arrays;
  Hierarchy hierarchy;
  ScoreMatching loss;
};

using FastPath = OnEachInstructionSet;
INSTANTIATE_TEST_SUITE_P(Each, FastPath, testing::ValuesIn(instruction_sets()));

TEST_P(FastPath, MatchesTheOracleJointlyAndSliced) {
  for (const Json& given : oracle_cases()) {
    if (given["objective"] != "joint") continue;
    FastCase fast(given);
    Json found = fast.loss_and_gradients({fast.points});
    const Landscape& landscape = fast.loss.landscape();
    found["energy"] = landscape.energies(fast.hierarchy, fast.points);
    found["grad_energy"] = matrix_as_json(landscape.gradient());
    for (size_t l = 0; l < fast.hierarchy.layers.size(); ++l) {
      found["fisher_diag"][l] = fast.layer_json(
          fisher_diagonal(landscape, l, l == 0 ? fast.points : landscape[l - 1].output), l, 1, 2);
    }
    if (given.contains("sliced")) {
      const Json& signs = given["sliced"]["probes"];
      std::vector<Matrix> probes(signs[0].size(), fast.points);
      for (size_t i = 0; i < probes.size() * 12; ++i) {
        probes[i / 12][i % 4][i % 3] =
            signs[i % 4][i / 12][i % 3].get<float>() / std::sqrt(float(probes.size()));
      }
      found["sliced"] = fast.loss_and_gradients({fast.points, probes});
    }
    expect_close(found, given, 1e-4);
  }
}

TEST_P(FastPath, MatchesTheOracleInGreedyTraining) {
  const Json given = oracle_cases().back();
  ASSERT_EQ(given["objective"], "greedy");
  FastCase fast(given);
  Propagation propagation(
      {{fast.hierarchy.layers[0], fast.hierarchy.layers[1]}, fast.hierarchy.epsilon});
  propagation.carry(fast.points);
  fast.hierarchy.layers = {fast.hierarchy.layers[2]};
  expect_close(
      {{"x", matrix_as_json(propagation.points())}, {"h", matrix_as_json(propagation.gradient())}},
      given["propagated"][1], 1e-4);
  Json found = fast.loss_and_gradients({propagation.points(), {}, propagation.gradient()});
  found["grad_energy"] = matrix_as_json(fast.loss.landscape().gradient());
  expect_close(found, given, 1e-4);
}

TEST_P(FastPath, GivesTheExactSlopesFromAllSignProbesAndOverFrozenLayers) {
  for (const Json& given : oracle_cases()) {
    if (!given.contains("sliced")) continue;
    FastCase fast(given);
    std::vector<Matrix> probes(8, fast.points);
    for (size_t i = 0; i < size_t{8} * 12; ++i)
      probes[i / 12][i % 4][i % 3] = ((i / 12 >> i % 3) % 2 == 0 ? 1.0F : -1.0F) / std::sqrt(8.0F);
    expect_close(fast.loss_and_gradients({fast.points, probes}), given, 1e-4);

    const size_t top = fast.hierarchy.layers.size() - 1;
    ScoreMatching frozen;
    frozen.find_gradients(fast.hierarchy, {fast.points}, top);
    expect_close(fast.layer_json(frozen.gradients(top), top, -1, 1), given["grads"][top], 1e-4);
  }
}

}  // namespace
}  // namespace helmholtz
