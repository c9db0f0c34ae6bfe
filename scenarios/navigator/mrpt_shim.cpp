// MRPT's reactive navigator behind three C functions. It copies values in and out, and decides nothing.

#include <mrpt/config/CConfigFile.h>
#include <mrpt/core/Clock.h>
#include <mrpt/kinematics/CVehicleVelCmd_DiffDriven.h>
#include <mrpt/maps/CSimplePointsMap.h>
#include <mrpt/nav/reactive/CReactiveNavigationSystem.h>

#include <cmath>
#include <iostream>

using Command = mrpt::kinematics::CVehicleVelCmd;
using DriveCommand = mrpt::kinematics::CVehicleVelCmd_DiffDriven;

// The robot, as MRPT asks it for its sensors and gives it commands.
struct Robot : mrpt::nav::CRobot2NavInterface {
  double time = 0;
  mrpt::math::TPose2D pose{0, 0, 0};
  mrpt::math::TTwist2D velocity{0, 0, 0};  // in the world's frame
  mrpt::maps::CSimplePointsMap points;     // in the robot's frame
  double speed = 0, turn = 0;              // the last command

  bool getCurrentPoseAndSpeeds(mrpt::math::TPose2D& outPose, mrpt::math::TTwist2D& outVelocity,
                               mrpt::system::TTimeStamp& stamp, mrpt::math::TPose2D& odometry, std::string&) override {
    outPose = odometry = pose;
    outVelocity = velocity;
    stamp = mrpt::Clock::now();
    return true;
  }
  bool senseObstacles(mrpt::maps::CSimplePointsMap& outPoints, mrpt::system::TTimeStamp& stamp) override {
    outPoints = points;
    stamp = mrpt::Clock::now();
    return true;
  }
  bool changeSpeeds(const Command& command) override {
    const auto& drive = dynamic_cast<const DriveCommand&>(command);
    speed = drive.lin_vel;
    turn = drive.ang_vel;
    return true;
  }
  bool stop(bool) override {
    speed = turn = 0;
    return true;
  }
  Command::Ptr getStopCmd() override { return std::make_shared<DriveCommand>(); }
  Command::Ptr getEmergencyStopCmd() override { return getStopCmd(); }
  double getNavigationTime() override { return time; }
};

struct Navigator {
  Robot robot;
  mrpt::nav::CReactiveNavigationSystem system{robot, false};
};

// MRPT's timeouts then go by simulated time. It takes the time 0 for none at all, so this clock starts later.
static void setClock(double time) {
  mrpt::Clock::setSimulatedTime(mrpt::Clock::fromDouble(1e9 + time));
  mrpt::Clock::setActiveClock(mrpt::Clock::Source::Simulated);
}

// Gives null, and says why, if MRPT refuses the configuration.
extern "C" Navigator* navigator_start(const char* configuration, const char* cache, double radius) try {
  setClock(0);
  auto navigator = new Navigator;
  navigator->system.setMinLoggingLevel(mrpt::system::LVL_WARN);
  navigator->system.loadConfigFile(mrpt::config::CConfigFile(configuration));
  navigator->system.params_abstract_ptg_navigator.ptg_cache_files_directory = cache;

  const int corners = 16;
  mrpt::math::CPolygon outline;
  for (int corner = 0; corner < corners; corner++) {
    const double angle = 2 * M_PI * corner / corners;
    outline.AddVertex(radius * std::cos(angle), radius * std::sin(angle));
  }
  navigator->system.changeRobotShape(outline);
  navigator->system.initialize();
  return navigator;
} catch (const std::exception& error) {
  std::cerr << error.what() << std::endl;
  return nullptr;
}

extern "C" void navigator_go_to(Navigator* navigator, double x, double y) {
  mrpt::nav::CAbstractNavigator::TNavigationParams order;
  order.target.target_coords = {x, y, 0};
  navigator->system.navigate(&order);
}

// `state` is time, x, y, heading, speed and turn. `points` has x and y of each point. `command` gets speed and turn.
extern "C" void navigator_step(Navigator* navigator, const double* state, const double* points, int count,
                               double* command) {
  Robot& robot = navigator->robot;
  robot.time = state[0];
  robot.pose = {state[1], state[2], state[3]};
  robot.velocity = {state[4] * std::cos(state[3]), state[4] * std::sin(state[3]), state[5]};
  robot.points.clear();
  for (int index = 0; index < count; index++) robot.points.insertPoint(points[2 * index], points[2 * index + 1], 0.2);

  setClock(robot.time);
  navigator->system.navigationStep();
  std::cout.flush();  // for the run's log
  command[0] = robot.speed;
  command[1] = robot.turn;
}
