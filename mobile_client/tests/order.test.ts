import assert from "node:assert/strict";
import { test } from "node:test";
import { concerning, groupParcels } from "../okulo_capture/src/sending/order.ts";

const ordersOf = (...visits: string[]) =>
  groupParcels(visits.map((visit, order) => ({ visit, order, queuedAt: -order })).reverse()).map(
    ({ orders }) => orders,
  );

test("the visit last worked on goes first, in its own order, whatever the clock did", () => {
  assert.deepEqual(ordersOf("a", "b", "b", "c", "a"), [[0, 4], [3], [1, 2]]);
});

test("a move waits for both visits, and what follows it in either waits for the move", () => {
  assert.deepEqual(ordersOf("a", "b", "c", concerning("a", "b"), "a", "d", concerning("b", "d")), [
    [0, 1, 3, 4, 5, 6],
    [2],
  ]);
});
