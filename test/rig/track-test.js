import { aroundEach } from "vitest";
import { runningTest } from "./needs.js";

// So that `needs` finds its test from anywhere in the rig, also among concurrent tests.
aroundEach((run, { skip }) => runningTest.run({ skip }, run));
