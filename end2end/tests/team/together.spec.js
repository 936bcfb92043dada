// What may and may not change under a person's hands.

import { button, expect, field, heading, hold, hydrated, join, open, rows, test } from "../site.js";

test("of two people on one item, the slower is told who decided and keeps their text", async ({
  page,
  browser,
  site,
}) => {
  const thread = await site.mail("Plans", "Could we meet next week?");
  const other = await join(browser, site, "Rae", "reviewer");
  await Promise.all([open(page, site, `/review/${thread}`), open(other, site, `/review/${thread}`)]);
  await field(other, "Subject").fill("My careful wording");
  await button(page, "Send invite").click();

  await expect(other.getByText("Already decided. Dana approved the invite.")).toBeVisible();
  await expect(other.getByText("This thread has a new proposal.")).toBeVisible();
  await expect(field(other, "Subject")).toHaveValue("My careful wording");
  await expect(other.getByRole("button", { name: /^Send/ })).toHaveCount(0);
  await other.keyboard.press("Control+Enter");
  await other.getByRole("link", { name: "Show it" }).click();
  await expect(button(other, "Send reply")).toBeEnabled();
  await expect(field(other, "Subject").first()).toHaveValue("My careful wording");
  expect(site.received()).toHaveLength(1);
  expect(other.errors).toEqual([]);
  await other.context().close();
});

test("a tab that missed the news is refused, and never approves the next proposal", async ({ page, site }) => {
  const thread = await site.mail("Plans", "Could we meet next week?");
  await page.route("**/api/v1/events", () => {});
  await open(page, site, `/review/${thread}`);
  await site.decide(thread, { type: "accept" });
  await button(page, "Send invite").click();
  await expect(page.getByText("Already decided. Script approved the invite.")).toBeVisible();
  expect((await site.api(`/threads/${thread}`)).outbox).toHaveLength(1);
});

test("new mail appears while typing, and moves neither the focus nor the text", async ({ page, site }) => {
  await site.draft("Stock", "Blue");
  await open(page, site, "/");
  await field(page, "Message").fill("Half a sent");
  await site.mail("Fire drill", "It is at noon.");
  await expect(rows(page)).toHaveCount(2);
  await expect(page).toHaveTitle("(2) Needs review · Countersign");
  await page.keyboard.type("ence, i think");
  await expect(field(page, "Message")).toHaveValue("Half a sentence, i think");

  await rows(page).last().click();
  await expect(heading(page)).toHaveText("Fire drill");
  await page.goBack();
  await expect(field(page, "Message")).toHaveValue("Half a sentence, i think");
});

test("a doubled click or a held key decides only one item", async ({ page, site }) => {
  for (const subject of ["One", "Two", "Three"]) await site.draft(subject, "Blue");
  await open(page, site, "/");
  await button(page, "Send reply").dblclick({ delay: 60 });
  await expect(heading(page)).toHaveText("Two");
  await expect(button(page, "Ignore")).toBeEnabled();

  await page.keyboard.down("i");
  await expect(heading(page)).toHaveText("Three");
  await expect(button(page, "Ignore")).toBeEnabled();
  await page.keyboard.down("i");
  await page.keyboard.up("i");
  await page.keyboard.press("z");
  await expect(heading(page)).toHaveText("Two");
  await expect(rows(page)).toContainText(["Two", "Three"]);
  await site.sent(1);
});

test("the second half of a double click decides nothing, however late it comes", async ({ page, site }) => {
  for (const subject of ["One", "Two", "Three"]) await site.draft(subject, "Blue");
  await open(page, site, "/");
  await button(page, "Send reply").click();
  await expect(heading(page)).toHaveText("Two");
  await expect(button(page, "Send reply")).toBeEnabled();
  await button(page, "Send reply").hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await site.sent(1);
  await expect(rows(page)).toContainText(["Two", "Three"]);
  await expect(heading(page)).toHaveText("Two");
});

test("the buttons of a new item wait from when it is painted, however late that is", async ({ page, site }) => {
  for (const subject of ["One", "Two"]) await site.draft(subject, "Blue");
  await open(page, site, "/");
  await page.evaluate(() => {
    const [request, waiting] = [requestAnimationFrame, []];
    window.requestAnimationFrame = (callback) => waiting.push(callback);
    window.paint = () => waiting.forEach((callback) => void request(callback));
  });
  await page.keyboard.press("j");
  await expect(heading(page)).toHaveText("Two");
  // Twice the pause.
  await page.waitForTimeout(800);
  await expect(button(page, "Send reply")).toBeDisabled();
  await page.evaluate(() => window.paint());
  await expect(button(page, "Send reply")).toBeEnabled();
});

test("a slow redraft leaves someone who has moved on where they are", async ({ page, site }) => {
  for (const subject of ["One", "Two", "Three"]) await site.mail(subject, "Which one?");
  await open(page, site, "/");
  const release = await hold(page, "**/ui/act");
  await field(page, "Your answer").fill("Blue");
  await button(page, "Answer").click();
  await expect(field(page, "Your answer")).not.toBeEditable();
  await rows(page).last().click();
  await expect(heading(page)).toHaveText("Three");
  await field(page, "Your answer").fill("It is");
  release();
  await expect(rows(page).first()).toContainText("Blue");
  await page.keyboard.type(" in, I think");
  await expect(field(page, "Your answer")).toHaveValue("It is in, I think");
});

test("mail that joins the open thread while typing moves nothing under the cursor", async ({ page, site }) => {
  await site.draft("Stock", "Blue");
  await open(page, site, "/");
  await field(page, "Message").fill("Half a sentence");
  await page.keyboard.press("Home");
  const { y } = await field(page, "Message").boundingBox();
  await site.api("/emails", "From: ines@example.org\nIn-Reply-To: <1@example.org>\n\nOne more thing.\n");
  await expect(page.locator(".letter")).toHaveCount(2);
  await expect.poll(async () => Math.abs((await field(page, "Message").boundingBox()).y - y)).toBeLessThan(2);
  await page.keyboard.type("Only ");
  await expect(field(page, "Message")).toHaveValue("Only Half a sentence");
});

test("undo pressed before the decision has landed still undoes it, and keeps the edits", async ({ page, site }) => {
  await site.draft("Stock", "Blue");
  await open(page, site, "/");
  await field(page, "Message").fill("Green");
  const release = await hold(page, "**/ui/act");
  for (const key of ["Escape", "i", "z"]) await page.keyboard.press(key);
  release();
  await expect(page.getByText("Dana ignored the reply, and that was undone.")).toBeVisible();
  await expect(field(page, "Message")).toHaveValue("Green");
});

test("the send key sends neither a draft that is getting feedback nor one that is out of sight", async ({
  page,
  site,
}) => {
  await site.draft("Stock", "Blue");
  await page.setViewportSize({ width: 390, height: 844 });
  await open(page, site, "/");
  for (const key of ["Control+Enter", "i"]) await page.keyboard.press(key);
  await rows(page).click();
  await page.getByText("Redraft…").click();
  await field(page, "Feedback").fill("Say green");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Control+Enter");
  await expect(field(page, "Message")).toHaveValue(/Green/);
  expect(site.received()).toEqual([]);
});

test("a long email is folded above its proposal, and says so", async ({ page, site }) => {
  await site.mail("Long", `Which one?\n\n${"More.\n\n".repeat(60)}The end`);
  await expect(field(page, "Your answer")).toBeInViewport();
  await page.getByLabel("Show the whole email").check();
  await page.getByRole("link", { name: "Download original" }).scrollIntoViewIfNeeded();
  await expect(page.locator(".letter header")).not.toBeInViewport();
  await expect(page.locator(".prose")).toContainText("The end");
});

test("text typed before hydration survives it", async ({ page, site }) => {
  await site.draft("Stock", "Blue");
  const letLoad = await hold(page, "**/*.wasm");
  await page.goto(site.url, { waitUntil: "commit" });
  await field(page, "Message").fill("Typed early");
  await field(page, "Subject").fill("Early too");
  await field(page, "Cc").fill("al@example.org, bo@exa");
  letLoad();
  await hydrated(page);
  await expect(page.locator(".cc input")).toBeFocused();
  await page.keyboard.type("mple.org");
  await button(page, "Send edited reply").click();
  expect((await site.sent(1))[0].data).toMatch(
    /Cc: <al@example.org>, <bo@example.org>[\s\S]*Subject: Early too[\s\S]*Typed early/,
  );
});

test.describe("when the server goes away", () => {
  test.use({ expectedErrors: /net::ERR_/ });

  test("the page says so, keeps the text, and recovers", async ({ page, site }) => {
    await site.draft("Stock", "Blue");
    await open(page, site, "/");
    await field(page, "Message").fill("Kept");
    await site.crash();
    await expect(page.getByText("Countersign cannot be reached")).toBeVisible();
    await button(page, "Send edited reply").click();
    await expect(page.getByText("The server did not answer")).toBeVisible();

    await site.serve();
    await expect(page.getByText("Countersign cannot be reached")).toBeHidden();
    await button(page, "Send edited reply").click();
    expect((await site.sent(1))[0].data).toContain("Kept");
  });
});
