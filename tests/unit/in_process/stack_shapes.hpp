#pragma once

// Functions with frames of several kinds, compiled as a program's would be.

#include <cstdint>
#include <span>

struct StackStep {
  unsigned shape;
  unsigned bytes;  // for a shape that grows
};

inline constexpr unsigned kStackShapes = 6;

// Calls leaf from under one frame for each step.
void call_through(std::span<const StackStep> steps, void (*leaf)());
