// MRPT's navigator in MRPT's own simulator, with its own robot interface and lidar: nothing of situate or the shim.
//
// Arguments: the configuration and a folder for caches. Input: the robot's x, y and heading and the goal's x and y, and
// then for each solid whether it is a disc, its x, y, heading, length and width, and when it leaves. Output: for each
// tenth of a second, "step", the time, x, y, and the commanded speed and turn.

#include <mrpt/config/CConfigFile.h>
#include <mrpt/core/Clock.h>
#include <mrpt/maps/COccupancyGridMap2D.h>
#include <mrpt/maps/CSimplePointsMap.h>
#include <mrpt/nav/reactive/CReactiveNavigationSystem.h>
#include <mrpt/nav/reactive/CRobot2NavInterfaceForSimulator.h>
#include <mrpt/obs/CObservation2DRangeScan.h>

#include <cmath>
#include <iostream>

struct Solid {
  double isDisc, x, y, heading, length, width, leaves;
};

mrpt::kinematics::CVehicleSimul_DiffDriven vehicle;
mrpt::maps::COccupancyGridMap2D grid(-30, 30, -30, 30, 0.02);

void paint(const Solid& solid, float freeness) {
  const mrpt::poses::CPose2D pose(solid.x, solid.y, solid.heading);
  for (double along = -solid.length / 2; along <= solid.length / 2; along += 0.005) {
    for (double across = -solid.width / 2; across <= solid.width / 2; across += 0.005) {
      if (solid.isDisc && std::hypot(along, across) > solid.width / 2) continue;
      const auto point = pose + mrpt::math::TPoint2D(along, across);
      grid.setPos(point.x, point.y, freeness);
    }
  }
}

struct Robot : mrpt::nav::CRobot2NavInterfaceForSimulator_DiffDriven {
  Robot() : CRobot2NavInterfaceForSimulator_DiffDriven(vehicle) {}

  bool senseObstacles(mrpt::maps::CSimplePointsMap& points, mrpt::system::TTimeStamp& stamp) override {
    mrpt::obs::CObservation2DRangeScan scan;
    scan.aperture = 2 * M_PI;
    scan.maxRange = 10;
    scan.sensorPose.z(0.2);
    grid.laserScanSimulator(scan, mrpt::poses::CPose2D(vehicle.getCurrentGTPose()), 0.5, 361);
    points.clear();
    points.insertObservation(scan);
    stamp = mrpt::Clock::now();
    return true;
  }
};

void setClock(double time) {
  mrpt::Clock::setSimulatedTime(mrpt::Clock::fromDouble(1e9 + time));
  mrpt::Clock::setActiveClock(mrpt::Clock::Source::Simulated);
}

int main(int, char** arguments) {
  mrpt::math::TPose2D start;
  mrpt::nav::CAbstractNavigator::TNavigationParams order;
  std::cin >> start.x >> start.y >> start.phi >> order.target.target_coords.x >> order.target.target_coords.y;
  vehicle.setCurrentGTPose(start);
  vehicle.setCurrentOdometricPose(start);
  grid.fill(1);
  std::vector<Solid> solids;
  for (Solid s; std::cin >> s.isDisc >> s.x >> s.y >> s.heading >> s.length >> s.width >> s.leaves;) {
    solids.push_back(s);
    paint(s, 0);
  }

  setClock(0);
  Robot robot;
  mrpt::nav::CReactiveNavigationSystem navigator(robot, false);
  navigator.setMinLoggingLevel(mrpt::system::LVL_WARN);
  navigator.loadConfigFile(mrpt::config::CConfigFile(arguments[1]));
  navigator.params_abstract_ptg_navigator.ptg_cache_files_directory = arguments[2];
  mrpt::math::CPolygon outline;
  for (int corner = 0; corner < 16; corner++)
    outline.AddVertex(0.35 * std::cos(corner * M_PI / 8), 0.35 * std::sin(corner * M_PI / 8));
  navigator.changeRobotShape(outline);
  navigator.initialize();
  navigator.navigate(&order);

  for (int step = 0; step < 600; step++) {
    const double time = step / 10.0;
    for (const Solid& solid : solids)
      if (std::abs(solid.leaves - time) < 0.05) paint(solid, 1);
    setClock(time);
    navigator.navigationStep();
    vehicle.simulateOneTimeStep(0.1);
    const auto pose = vehicle.getCurrentGTPose();
    std::cout << "step " << time << ' ' << pose.x << ' ' << pose.y << ' ' << vehicle.getV() << ' ' << vehicle.getW() << '\n';
  }
}
