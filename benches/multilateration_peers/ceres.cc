// Ceres TinySolver with fixed sizes and an analytic Jacobian, from a linear start to a relative
// step of 1e-9. main.rs describes the arguments and the files.
#include <Eigen/Dense>
#include <algorithm>
#include <ceres/tiny_solver.h>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

using Eigen::Map;
using Eigen::Matrix;
using Clock = std::chrono::steady_clock;

template <int D, int M> struct Ranges {
  using Scalar = double;
  enum { NUM_RESIDUALS = M, NUM_PARAMETERS = D };
  Matrix<double, M, D> anchors;
  Matrix<double, M, 1> ranges;

  bool operator()(const double* point, double* residuals, double* jacobian) const {
    Matrix<double, M, D> offsets = (-anchors).rowwise() + Map<const Matrix<double, 1, D>>(point);
    Matrix<double, M, 1> distances = offsets.cwiseAbs2().rowwise().sum().cwiseSqrt();
    Map<Matrix<double, M, 1>>{residuals} = distances - ranges;
    if (jacobian) Map<Matrix<double, M, D>>{jacobian} = distances.cwiseInverse().asDiagonal() * offsets;
    return true;
  }
};

template <int D, int M>
double run(const std::vector<double>& numbers, int passes, std::vector<double>& answers) {
  using Point = Matrix<double, D, 1>;
  const size_t count = numbers.size() / (M * D + M);
  answers.resize(count * D);
  ceres::TinySolver<Ranges<D, M>> solver;
  solver.options.parameter_tolerance = 1e-9;
  solver.options.function_tolerance = 0;
  solver.options.gradient_tolerance = 0;
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int pass = 0; pass < passes; ++pass) {
    const auto start = Clock::now();
    for (size_t i = 0; i < count; ++i) {
      const double* record = &numbers[i * (M * D + M)];
      Ranges<D, M> problem{Map<const Matrix<double, D, M>>(record).transpose(),
                           Map<const Matrix<double, M, 1>>(record + M * D)};
      Point mean = problem.anchors.colwise().mean();
      Matrix<double, M, D> arms = problem.anchors.rowwise() - mean.transpose();
      Matrix<double, M, 1> excess = arms.rowwise().squaredNorm() - problem.ranges.cwiseAbs2();
      Point point = mean + 0.5 * (arms.transpose() * arms).inverse() * (arms.transpose() * excess);
      solver.Solve(problem, &point);
      Map<Point>{&answers[i * D]} = point;
    }
    best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
  }
  return best.count();
}

int main(int argc, char** argv) {
  if (argc != 5) return std::cerr << "usage: ceres DIMENSION PASSES PROBLEMS ANSWERS\n", 2;
  std::vector<double> numbers(std::filesystem::file_size(argv[3]) / sizeof(double)), answers;
  std::ifstream(argv[3], std::ios::binary)
      .read(reinterpret_cast<char*>(numbers.data()), numbers.size() * sizeof(double));
  const auto solve = std::stoi(argv[1]) == 2 ? run<2, 4> : run<3, 8>;
  std::cout << solve(numbers, std::stoi(argv[2]), answers) << '\n';
  std::ofstream(argv[4], std::ios::binary)
      .write(reinterpret_cast<char*>(answers.data()), answers.size() * sizeof(double));
}
